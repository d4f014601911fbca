#include "graph/composites/routed_dot.h"

#include <algorithm>

#include <utility>
#include "backends/cpu/call.h"
#include "backends/cpu/lower/ops.h"
#include "base/arithmetic.h"
#include "kernels/matmul.h"

namespace pentad::cpu {
namespace {

// As many rows as a tile of an ordinary product has.
constexpr int64_t kRoutedRows = 192;

// Calls visit(rows) for the rows in [begin, end) that have this id, a tile at a time.
template <typename Visit>
void ForEachTileOfRoute(const int32_t* ids, int64_t begin, int64_t end, int64_t route,
                        const Visit& visit) {
  int64_t rows[kRoutedRows];
  size_t count = 0;
  for (int64_t row = begin; row < end; ++row) {
    if (ids[row] == route) rows[count++] = row;
    if (count == kRoutedRows || (count > 0 && row + 1 == end)) {
      visit(std::span<const int64_t>(rows, std::exchange(count, 0)));
    }
  }
}

// Returns the end of what it wrote.
float* CollectRows(const float* from, std::span<const int64_t> rows, int64_t width, float* to) {
  for (const int64_t row : rows) to = std::copy_n(from + row * width, width, to);
  return to;
}

}  // namespace

void LowerRoutedDot(Builder& builder, const Site& site) {
  using Op = RoutedDotOp;
  const Dims& weights = builder.dims(site.in(Op::kWeights));
  const Dim& depth = builder.dims(site.in(Op::kX)).back();
  const Rows rows = builder.RowsOver(builder.dims(site.in(Op::kIds)));
  const int64_t per_row = ElementCount(builder.dims(site.in(Op::kIds))) / rows.capacity;
  const int64_t routes = weights[0].size, k = depth.size, n = site.node.types[0].dims.back().size;
  const bool by_depth = weights[1] == depth;
  // Routes are uneven, so there are several tasks for each thread.
  const int64_t parts = CeilDiv(4 * builder.threads() - 3, routes);
  builder.Add(
      {.kind = Step::kTasks,
       .tasks = routes * parts,
       .reads = {builder.ReadAll(site.in(Op::kX), rows), builder.ReadAll(site.in(Op::kWeights)),
                 builder.ReadAll(site.in(Op::kIds), rows)},
       .writes = {builder.WriteAll(site.out(), rows)},
       .scratch_size = kRoutedRows * (k + n),
       .flops = ProductFlops(rows, per_row * k * n),
       .run = [=](const Call& call) {
         const auto* ids = call.in<int32_t>(Op::kIds);
         const int64_t route = call.task / parts, count = call.frame.Count(rows) * per_row;
         const int64_t begin = call.task % parts * count / parts;
         const int64_t end = (call.task % parts + 1) * count / parts;
         for (int64_t row = begin; route == 0 && row < end; ++row) {
           if (ids[row] < 0 || ids[row] >= routes) std::fill_n(call.out() + row * n, n, 0.0F);
         }
         ForEachTileOfRoute(ids, begin, end, route, [&](std::span<const int64_t> tile) {
           float* result = CollectRows(call.in(Op::kX), tile, k, call.scratch());
           kernels::Multiply(
               {std::ssize(tile), k, n, {call.scratch(), k, 1}, result, n},
               {call.in(Op::kWeights) + route * k * n, by_depth ? n : 1, by_depth ? 1 : k});
           for (const int64_t row : tile) {
             std::copy_n(result, n, call.out() + row * n);
             result += n;
           }
         });
       }});
}

void LowerRoutedOuter(Builder& builder, const Site& site) {
  using Op = RoutedOuterOp;
  const Dims& result = site.node.types[0].dims;
  const Rows rows = builder.RowsOver(builder.dims(site.in(Op::kIds)));
  const int64_t per_row = ElementCount(builder.dims(site.in(Op::kIds))) / rows.capacity;
  const int64_t m = result[1].size, n = result[2].size;
  builder.Add({.kind = Step::kTasks,
               .tasks = result[0].size,
               .reads = {builder.ReadAll(site.in(Op::kLeft), rows),
                         builder.ReadAll(site.in(Op::kRight), rows),
                         builder.ReadAll(site.in(Op::kIds), rows)},
               .writes = {builder.WriteAll(site.out())},
               .scratch_size = kRoutedRows * (m + n),
               .flops = ProductFlops(rows, per_row * m * n),
               .run = [=](const Call& call) {
                 float* const sum = call.out() + call.task * m * n;
                 std::fill_n(sum, m * n, 0.0F);
                 const auto add = [&](std::span<const int64_t> tile) {
                   float* const right = CollectRows(call.in(Op::kLeft), tile, m, call.scratch());
                   CollectRows(call.in(Op::kRight), tile, n, right);
                   kernels::Multiply(
                       {m, std::ssize(tile), n, {call.scratch(), 1, m}, sum, n, sum, n},
                       {right, n, 1});
                 };
                 ForEachTileOfRoute(call.in<int32_t>(Op::kIds), 0, call.frame.Count(rows) * per_row,
                                    call.task, add);
               }});
}

}  // namespace pentad::cpu
