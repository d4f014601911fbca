#include <algorithm>
#include <optional>

#include "backends/cpu/lower/ops.h"
#include "kernels/elementwise.h"

namespace pentad::cpu {
namespace {

// What `port` is a Broadcast of, if anything.
Port RepeatedIn(const Graph& graph, Port port) {
  return graph.node(port).kind() == OpKind::kBroadcast ? graph.node(port).inputs[0] : Port{};
}

std::optional<kernels::Arithmetic> ArithmeticOf(OpKind kind) {
  if (kind == OpKind::kAdd) return kernels::Arithmetic::kAdd;
  if (kind == OpKind::kSubtract) return kernels::Arithmetic::kSubtract;
  if (kind == OpKind::kMultiply) return kernels::Arithmetic::kMultiply;
  if (kind == OpKind::kDivide) return kernels::Arithmetic::kDivide;
  return std::nullopt;
}

bool TryLowerSelectByScalar(Builder& builder, const Site& site, const Rows& rows) {
  const Port condition = RepeatedIn(builder.graph(), site.in(0));
  if (!condition || !builder.dims(condition).empty()) return false;
  builder.Add({.rows = rows,
               .reads = {builder.ReadAll(condition), builder.Read(site.in(1), rows),
                         builder.Read(site.in(2), rows)},
               .writes = {builder.Write(site.out(), rows)},
               .overwrites = {{1, 0}, {2, 0}},
               .run = [](const Call& call) {
                 const auto* chosen = call.in<uint32_t>(*call.in<int32_t>(0) != 0 ? 1 : 2);
                 auto* result = call.out<uint32_t>();
                 if (chosen != result) std::copy_n(chosen, call.out_size(), result);
               }});
  return true;
}

}  // namespace

bool TryLowerWithRepeatedOperand(Builder& builder, const Site& site) {
  // A shorter row is not worth a call.
  constexpr int64_t kLeastRow = 64;
  const Type& type = site.node.types[0];
  const Rows rows = builder.RowsOver(type.dims);
  if (site.node.kind() == OpKind::kSelect) return TryLowerSelectByScalar(builder, site, rows);
  const std::optional<kernels::Arithmetic> arithmetic = ArithmeticOf(site.node.kind());
  if (!arithmetic || type.dtype != DType::kF32 || type.dims.empty()) return false;
  const Port source = RepeatedIn(builder.graph(), site.in(1));
  if (!source) return false;

  const Dims& from = builder.dims(source);
  const auto row_start = type.dims.begin() + (rows.are_tokens() ? 2 : 1);
  const int64_t width = ElementCount(type.dims) / rows.capacity;
  const bool one_for_each_row = from == Dims(type.dims.begin(), row_start);
  const bool one_row_for_all = from == Dims(row_start, type.dims.end());
  if (!from.empty() && (width < kLeastRow || !(one_for_each_row || one_row_for_all))) return false;
  builder.Add({.rows = rows,
               .reads = {builder.Read(site.in(0), rows),
                         one_for_each_row ? builder.Read(source, rows) : builder.ReadAll(source)},
               .writes = {builder.Write(site.out(), rows)},
               .overwrites = {{0, 0}},
               .run = [=, operation = *arithmetic, is_scalar = from.empty()](const Call& call) {
                 const float *a = call.in(0), *b = call.in(1);
                 float* result = call.out();
                 if (is_scalar)
                   return kernels::CombineWithScalar(operation, a, *b, call.out_size(), result);
                 for (int64_t row = 0; row < call.rows; ++row, a += width, result += width) {
                   one_for_each_row
                       ? kernels::CombineWithScalar(operation, a, b[row], width, result)
                       : kernels::Combine(operation, a, b, width, result);
                 }
               }});
  return true;
}

}  // namespace pentad::cpu
