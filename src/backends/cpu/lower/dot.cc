#include "graph/primitives/dot.h"

#include <algorithm>

#include "backends/cpu/lower/ops.h"
#include "base/arithmetic.h"
#include "kernels/matmul.h"
#include "kernels/reduce.h"

namespace pentad::cpu {
namespace {

using kernels::MatrixView;

enum class DotForm {
  kInner,      // Two arrays of one shape, to a scalar.
  kByWeights,  // [m, k] by [k, n] or [n, k]: a layer, or the gradient of its input.
  kOverRows,   // [k, m] by [k, n]: the gradient of a layer's weights.
  kGeneral,
};

struct DotShape {
  DotShape(const Graph& graph, const Node& dot)
      : left(dot.inputs[0]),
        right(dot.inputs[1]),
        axes(dot.as<DotOp>().Classify(graph.type(left).dims, graph.type(right).dims)),
        m(ElementCount(axes.left_only)),
        k(ElementCount(axes.contracted)),
        n(ElementCount(axes.right_only)) {
    const Dims& left_dims = graph.type(left).dims;
    const Dims& right_dims = graph.type(right).dims;
    right_leads_with_k = StartsWith(right_dims, axes.contracted);
    if (!axes.shared.empty()) return;
    if (left_dims == right_dims) {
      form = DotForm::kInner;
    } else if (EndsWith(left_dims, axes.contracted) && !axes.left_only.empty() &&
               (right_leads_with_k || EndsWith(right_dims, axes.contracted))) {
      form = DotForm::kByWeights;
    } else if (StartsWith(left_dims, axes.contracted) && right_leads_with_k) {
      form = DotForm::kOverRows;
    }
  }

  Port left, right;
  DotAxes axes;
  int64_t m, k, n;
  bool right_leads_with_k = false;
  DotForm form = DotForm::kGeneral;
};

void LowerInner(Builder& builder, const DotShape& dot, Port result) {
  const Rows rows = builder.RowsOver(dot.axes.contracted);
  builder.Add({.rows = rows,
               .reads = {builder.Read(dot.left, rows), builder.Read(dot.right, rows)},
               .sums = {builder.WriteAll(result).buffer},
               .run = [](const Call& call) {
                 *call.sum() = kernels::SumOfProducts(call.in(0), call.in(1), call.in_size());
               }});
}

// The row that `addend` repeats, if it is a bias.
Port BiasOf(const Graph& graph, Port addend, const Dims& row) {
  if (!addend || graph.node(addend).kind() != OpKind::kBroadcast) return {};
  const Port source = graph.node(addend).inputs[0];
  return graph.type(source).dims == row ? source : Port{};
}

void LowerByWeights(Builder& builder, const DotShape& dot, Port addend, Port result) {
  const Rows rows = builder.RowsOver(dot.axes.left_only);
  const int64_t k = dot.k, n = dot.n, m_per_row = dot.m / rows.capacity;
  const Port bias = BiasOf(builder.graph(), addend, dot.axes.right_only);
  Step step{.reads = {builder.Read(dot.left, rows),
                      builder.ReadPacked(dot.right, {k, n, !dot.right_leads_with_k}),
                      bias ? builder.ReadAll(bias) : builder.Read(addend, rows)},
            .writes = {builder.Write(result, rows)}};
  if (!bias) step.overwrites = {{2, 0}};
  const int64_t addend_stride = bias ? 0 : n;
  const auto multiply = [=](const Call& call, int64_t row_count, int64_t column, int64_t columns) {
    kernels::MultiplyPacked({row_count * m_per_row,
                             k,
                             columns,
                             {call.in(0), k, 1},
                             call.out() + column,
                             n,
                             call.in(2) != nullptr ? call.in(2) + column : nullptr,
                             addend_stride},
                            call.in(1) + column * k);
  };

  // With few rows the time goes into reading the weights, so each thread reads only a share.
  constexpr int64_t kFewRowsPerThread = 24;
  constexpr int64_t kSmallWeights = 1 << 15;
  if (dot.m > kFewRowsPerThread * builder.threads() || k * n <= kSmallWeights) {
    step.rows = rows;
    step.weights_size = k * n;
    step.run = [=](const Call& call) { multiply(call, call.rows, 0, n); };
  } else {
    const int64_t share = RoundUp(CeilDiv(n, builder.threads()), kernels::kColumnMultiple);
    step.kind = Step::kTasks;
    step.tasks = CeilDiv(n, share);
    for (Access& read : step.reads) read.row_size = 0;
    step.writes[0].row_size = 0;
    step.run = [=](const Call& call) {
      const int64_t column = call.task * share;
      multiply(call, call.frame.Count(rows), column, std::min(share, n - column));
    };
  }
  builder.Add(std::move(step));
}

void LowerOverRows(Builder& builder, const DotShape& dot, Port addend, Port result) {
  const Rows rows = builder.RowsOver(dot.axes.contracted);
  const int64_t m = dot.m, n = dot.n, k_per_row = dot.k / rows.capacity;
  // Larger tiles reread the operands less; smaller ones give every thread some.
  int64_t side = 4 * kernels::kColumnMultiple;
  while (side > kernels::kColumnMultiple &&
         CeilDiv(m, side) * CeilDiv(n, side) < std::min(builder.threads() / 2 * 2, 64) &&
         (side > 2 * kernels::kColumnMultiple || builder.threads() > 4)) {
    side /= 2;
  }
  const int64_t across = CeilDiv(n, side);
  builder.Add({.kind = Step::kTasks,
               .tasks = CeilDiv(m, side) * across,
               .timing = Step::kLate,
               .reads = {builder.ReadAll(dot.left, rows), builder.ReadAll(dot.right, rows),
                         builder.ReadAll(addend)},
               .writes = {builder.WriteAll(result)},
               .overwrites = {{2, 0}},
               .run = [=](const Call& call) {
                 const int64_t row = call.task / across * side, column = call.task % across * side;
                 const int64_t offset = row * n + column;
                 kernels::Multiply({std::min(side, m - row),
                                    call.frame.Count(rows) * k_per_row,
                                    std::min(side, n - column),
                                    {call.in(0) + row, 1, m},
                                    call.out() + offset,
                                    n,
                                    call.in(2) != nullptr ? call.in(2) + offset : nullptr,
                                    n},
                                   {call.in(1) + column, n, 1});
               }});
}

void LowerGeneral(Builder& builder, const DotShape& dot, Port result) {
  const DotAxes& axes = dot.axes;
  const int64_t m = dot.m, k = dot.k, n = dot.n;
  const Rows rows{Rows::kFixed, ElementCount(axes.shared)};
  const Dims left = Joined(Joined(axes.shared, axes.left_only), axes.contracted);
  const Dims right = Joined(Joined(axes.shared, axes.contracted), axes.right_only);
  builder.Add({.rows = rows,
               .reads = {builder.ReadRearranged(dot.left, left, rows),
                         builder.ReadRearranged(dot.right, right, rows)},
               .writes = {builder.Write(result, rows)},
               .run = [=](const Call& call) {
                 for (int64_t i = 0; i < call.rows; ++i) {
                   kernels::Multiply(
                       {m, k, n, {call.in(0) + i * m * k, k, 1}, call.out() + i * m * n, n},
                       MatrixView{call.in(1) + i * k * n, n, 1});
                 }
               }});
}

}  // namespace

bool DotTakesAddend(const Graph& graph, const Node& dot) {
  const DotForm form = DotShape(graph, dot).form;
  return form == DotForm::kByWeights || form == DotForm::kOverRows;
}

void LowerDot(Builder& builder, const Node& dot, Port addend, Port result) {
  const DotShape shape(builder.graph(), dot);
  switch (shape.form) {
    case DotForm::kInner:
      return LowerInner(builder, shape, result);
    case DotForm::kByWeights:
      return LowerByWeights(builder, shape, addend, result);
    case DotForm::kOverRows:
      return LowerOverRows(builder, shape, addend, result);
    case DotForm::kGeneral:
      return LowerGeneral(builder, shape, result);
  }
}

}  // namespace pentad::cpu
