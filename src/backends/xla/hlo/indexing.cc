#include <fmt/ranges.h>

#include <numeric>

#include "backends/xla/hlo/ops.h"
#include "graph/primitives/indexing.h"

namespace pentad::xla {
namespace {

std::vector<int64_t> Counting(size_t first, size_t end) {
  std::vector<int64_t> numbers(end - first);
  std::iota(numbers.begin(), numbers.end(), static_cast<int64_t>(first));
  return numbers;
}

}  // namespace

HloValue WriteGather(HloWriter& hlo, const HloValue& table, const HloValue& indices) {
  const size_t rank = indices.type.shape.size();
  HloType result = indices.type.With(table.type.element);
  result.shape.insert(result.shape.end(), table.type.shape.begin() + 1, table.type.shape.end());
  Shape slice = table.type.shape;
  slice[0] = 1;
  const HloValue rows = hlo.Op(
      "gather", {table, indices}, result,
      fmt::format(
          "dimension_numbers = #stablehlo.gather<offset_dims = {}, collapsed_slice_dims = [0], "
          "start_index_map = [0], index_vector_dim = {}>, slice_sizes = {}",
          Counting(rank, result.shape.size()), rank, ArrayAttribute(slice)));
  // XLA clamps an index that is out of range.
  const HloValue limit = hlo.Broadcast(
      hlo.Filled({"ui32", {}}, std::to_string(table.type.shape[0])), indices.type.shape, {});
  const HloValue in_range = hlo.Compare(hlo.Convert(indices, "ui32"), limit, "LT");
  return hlo.Op("select",
                {hlo.Broadcast(in_range, result.shape, Counting(0, rank)), rows, hlo.Zeros(result)},
                result);
}

HloValue WriteScatter(HloWriter& hlo, const HloSite& site) {
  const size_t rank = site.dims(1).size();
  const bool adds = site.node.as<ScatterOp>().mode == ScatterMode::kAdd;
  // Sums keep all their digits, but a cache takes rows in its own type.
  const HloValue table = adds ? site.inputs[0] : hlo.Narrowest(site.inputs[0]);
  return hlo.Op(
      "scatter", {table, site.inputs[1], hlo.Convert(site.inputs[2], table.type.element)},
      table.type,
      fmt::format(
          "scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = {}, "
          "inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = {}>",
          Counting(rank, site.dims(2).size()), rank),
      HloWriter::Combiner(adds ? "add" : "", table.type.element));
}

}  // namespace pentad::xla
