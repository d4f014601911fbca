#include <fmt/format.h>

#include "backends/xla/hlo/ops.h"
#include "backends/xla/hlo/rewrites.h"
#include "backends/xla/triton/grouped_products.h"
#include "graph/composites/routed_dot.h"
#include "graph/passes.h"

namespace pentad::xla {
namespace {

HloValue Counting(HloWriter& hlo, int64_t size) {
  return hlo.Op("iota", {}, {"i32", {size}}, "iota_dimension = 0 : i64");
}

// The keys in rising order, and the place that each came from.
HloValues Sorted(HloWriter& hlo, const HloValue& keys) {
  return hlo.Ops(
      "sort", {keys, Counting(hlo, keys.type.shape[0])}, {keys.type, keys.type},
      "dimension = 0 : i64, is_stable = true",
      fmt::format(
          "{{^bb0(%a: {0}, %b: {0}, %i: {0}, %j: {0}): %c = \"stablehlo.compare\"(%a, %b) "
          "{{comparison_direction = #stablehlo<comparison_direction LT>}} : ({0}, {0}) -> {1} "
          "\"stablehlo.return\"(%c) : ({1}) -> ()}}",
          "tensor<i32>", "tensor<i1>"));
}

// Every product of a layer has the same ids, so the writer shares this among them.
triton::RowGroups GroupsOf(HloWriter& hlo, const HloValue& all_ids, int64_t count) {
  const HloValue ids = hlo.Reshape(all_ids, {ElementCount(all_ids.type.shape)});
  const HloValue none =
      hlo.Broadcast(hlo.Filled({"ui32", {}}, std::to_string(count)), ids.type.shape, {});
  // As an unsigned number, a negative id is beyond the last too.
  const HloValue keys =
      hlo.Convert(hlo.Op("minimum", {hlo.Convert(ids, "ui32"), none}, none.type), "i32");
  const Shape pairs = {count + 1, ids.type.shape[0]};
  const HloValue comes_before = hlo.Compare(
      hlo.Broadcast(keys, pairs, {1}), hlo.Broadcast(Counting(hlo, count + 1), pairs, {0}), "LT");
  const HloValues sorted = Sorted(hlo, keys);
  return {.groups = sorted[0],
          .rows = sorted[1],
          .starts = hlo.Sum(hlo.Convert(comes_before, "i32"), 1)};
}

HloValue AsMatrix(HloWriter& hlo, const HloValue& x, const std::string& element) {
  const int64_t width = x.type.shape.back();
  return hlo.Reshape(hlo.Convert(x, element), {ElementCount(x.type.shape) / width, width});
}

// The first axis of `left` is in groups.
HloValue RaggedDot(HloWriter& hlo, const HloValue& left, const HloValue& right,
                   const HloValue& starts, const HloType& result, const std::string& dimensions) {
  const int64_t count = starts.type.shape[0] - 1;
  const HloValue sizes = hlo.Op(
      "subtract", {hlo.Slice(starts, 1, count + 1), hlo.Slice(starts, 0, count)}, {"i32", {count}});
  return hlo.Op(
      "chlo.ragged_dot", {left, right, sizes}, result,
      fmt::format("ragged_dot_dimension_numbers = #chlo.ragged_dot<{0}>, precision_config = "
                  "[#chlo<precision {1}>, #chlo<precision {1}>]",
                  dimensions, left.type.element == "bf16" ? "DEFAULT" : "HIGHEST"));
}

struct GroupedDotOp : RoutedDotOp, WritesItself {
  HloValues Write(HloWriter& hlo, const HloSite& site) const override {
    const std::string element = ProductElement(site.node, site.options.precision);
    const HloValue x = AsMatrix(hlo, site.inputs[kX], element),
                   weights = hlo.Convert(site.inputs[kWeights], element);
    const triton::RowGroups groups = GroupsOf(hlo, site.inputs[kIds], weights.type.shape[0]);
    const int contracted = site.dims(kWeights)[1] == site.dims(kX).back() ? 1 : 2;
    const HloValue product = site.options.fused_kernels
                                 ? triton::WriteGroupedDot(hlo, x, weights, contracted, groups)
                                 : Ragged(hlo, x, weights, contracted, groups);
    return {hlo.Convert(hlo.Reshape(product, site.result().shape), site.result().element)};
  }

  static HloValue Ragged(HloWriter& hlo, const HloValue& x, const HloValue& weights, int contracted,
                         const triton::RowGroups& groups) {
    const int64_t count = weights.type.shape[0];
    const HloValue sorted = RaggedDot(
        hlo, WriteGather(hlo, x, groups.rows), weights, groups.starts,
        {x.type.element, {x.type.shape[0], weights.type.shape[3 - contracted]}},
        fmt::format("lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [{}], "
                    "lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]",
                    contracted));
    // What lies past the last group is unspecified, so those rows read an index that gives zeros.
    const HloValue places = Sorted(hlo, groups.rows)[1];
    const auto spread = [&](const HloValue& scalar) {
      return hlo.Broadcast(scalar, places.type.shape, {});
    };
    const HloValue end = spread(hlo.Reshape(hlo.Slice(groups.starts, count, count + 1), {}));
    return WriteGather(
        hlo, sorted,
        hlo.Op("select",
               {hlo.Compare(places, end, "LT"), places, spread(hlo.Filled({"i32", {}}, "-1"))},
               places.type));
  }
};

struct GroupedOuterOp : RoutedOuterOp, WritesItself {
  using RoutedOuterOp::RoutedOuterOp;

  HloValues Write(HloWriter& hlo, const HloSite& site) const override {
    const std::string element = ProductElement(site.node, site.options.precision);
    const HloValue left = AsMatrix(hlo, site.inputs[kLeft], element),
                   right = AsMatrix(hlo, site.inputs[kRight], element);
    const triton::RowGroups groups = GroupsOf(hlo, site.inputs[kIds], routes.size);
    if (site.options.fused_kernels) return {triton::WriteGroupedOuter(hlo, left, right, groups)};
    return {RaggedDot(
        hlo, WriteGather(hlo, left, groups.rows), WriteGather(hlo, right, groups.rows),
        groups.starts, site.result(),
        "lhs_contracting_dimensions = [0], rhs_contracting_dimensions = [0], lhs_ragged_dimensions = [0]")};
  }
};

}  // namespace

std::unique_ptr<Graph> WithGroupedProducts(const Graph& graph, const ModuleOptions& options) {
  return Rewrite(
      graph, {[&](const Node& node, const Values& inputs) -> Values {
        const bool is_dot = node.kind() == OpKind::kRoutedDot;
        if ((!is_dot && node.kind() != OpKind::kRoutedOuter) ||
            options.precision == Precision::kF64)
          return {};
        // The kernels count elements in 32 bits.
        for (const Dims* dims : {&inputs[0].dims(), &inputs[1].dims(), &node.types[0].dims}) {
          if (options.fused_kernels && ElementCount(*dims) > INT32_MAX) return {};
        }
        return {is_dot ? Apply<GroupedDotOp>(inputs)
                       : Apply<GroupedOuterOp>(inputs, node.as<RoutedOuterOp>().routes)};
      }});
}

}  // namespace pentad::xla
