#include "graph/primitives/dot.h"

#include <algorithm>

#include "backends/cpu/lower/ops.h"
#include "backends/cpu/packing.h"
#include "base/arithmetic.h"
#include "kernels/bf16_matmul.h"
#include "kernels/large_matmul.h"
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

// Cuts a result into tiles that are as square as can be, since those reread the operands least.
struct TileGrid {
  TileGrid(int64_t rows, int64_t columns, int64_t wanted) {
    constexpr int64_t kLeastSide = kernels::kColumnMultiple;
    while (count() < wanted && std::max(rows / down, columns / across) >= 2 * kLeastSide) {
      (rows / down > columns / across ? down : across) *= 2;
    }
  }

  int64_t count() const { return down * across; }

  // Narrows `whole` to one tile, which may be empty. Returns the tile's first column.
  int64_t Narrow(kernels::Product& whole, int64_t tile) const {
    const auto cut = [](int64_t& size, int64_t parts, int64_t part, int64_t multiple) {
      const int64_t share = RoundUp(CeilDiv(size, parts), multiple);
      const int64_t start = std::min(size, part * share);
      size = std::min(share, size - start);
      return start;
    };
    const int64_t row = cut(whole.rows, down, tile / across, 16);
    const int64_t column = cut(whole.columns, across, tile % across, kernels::kColumnMultiple);
    whole.left = whole.left.From(row, 0);
    whole.result += row * whole.result_stride + column;
    if (whole.addend != nullptr) whole.addend += row * whole.addend_stride + column;
    return column;
  }

  int64_t down = 1, across = 1;
};

// The kernels block a large tile themselves.
int64_t TilesWanted(int threads) {
  return threads == 1 || (threads % 2 == 0 && threads <= 4) ? threads : 3 * threads;
}

void LowerInner(Builder& builder, const DotShape& dot, Port result) {
  const Rows rows = builder.RowsOver(dot.axes.contracted);
  builder.Add({.rows = rows,
               .reads = {builder.Read(dot.left, rows), builder.Read(dot.right, rows)},
               .sums = {builder.WriteAll(result).buffer},
               .run = [](const Call& call) {
                 *call.sum() += kernels::SumOfProducts(call.in(0), call.in(1), call.in_size());
               }});
}

void LowerByWeights(Builder& builder, const DotShape& dot, Port addend, Port result) {
  // In bench/matmul_benchmark.cc on Ice Lake, our kernel led by up to 8% on weights of 128 x 512
  // and drew at 512 x 512; from 512 x 2048 up, oneDNN led by 10 to 30%.
  constexpr int64_t kLargeWeights = 1 << 19;
  constexpr int64_t kSmallWeights = 1 << 15;

  const Rows rows = builder.RowsOver(dot.axes.left_only);
  const int64_t k = dot.k, n = dot.n, m_per_row = dot.m / rows.capacity;
  const bool bf16 = builder.bf16();
  const bool large =
      bf16 ? kernels::PrefersOneDnnInBf16()
           : !builder.for_inference() && kernels::PrefersOneDnn() && k * n >= kLargeWeights;
  const Port bias = BiasOf(builder.graph(), addend, dot.axes.right_only);
  const Packing packing = builder.PackingFor(dot.right, k, n, !dot.right_leads_with_k);
  Step step{
      .reads = {large ? builder.Read(dot.left, rows) : builder.ReadLeft(dot.left, rows, packing),
                large ? builder.ReadAll(dot.right) : builder.ReadPacked(dot.right, packing),
                bias ? builder.ReadAll(bias) : builder.Read(addend, rows)},
      .writes = {builder.Write(result, rows)},
      .flops = ProductFlops(rows, m_per_row * k * n)};
  if (!bias) step.overwrites = {{2, 0}};
  const auto product_of = [=, addend_stride = bias ? 0 : n](const Call& call, int64_t row_count) {
    return kernels::Product{
        row_count * m_per_row, k, n, {call.in(0), k, 1}, call.out(), n, call.in(2), addend_stride,
        call.upcoming};
  };

  if (large) {
    const TileGrid grid(dot.m, n, TilesWanted(builder.threads()));
    MakeTasks(step, grid.count());
    step.scratch_size = bf16 ? kernels::kBf16ScratchSize : 0;
    step.run = [=, by_depth = dot.right_leads_with_k](const Call& call) {
      kernels::Product product = product_of(call, call.frame.Count(rows));
      const int64_t column = grid.Narrow(product, call.task);
      const MatrixView right{call.in(1), by_depth ? n : 1, by_depth ? 1 : k};
      if (product.columns == 0) return;
      bf16 ? kernels::MultiplyInBf16(product, right.From(0, column), call.scratch())
           : kernels::MultiplyLarge(product, right.From(0, column));
    };
  } else if (HasFewRows(builder, dot.m) && k * n > kSmallWeights) {
    const TileGrid grid(1, n, builder.threads());
    MakeTasks(step, grid.count());
    step.run = [=](const Call& call) {
      kernels::Product product = product_of(call, call.frame.Count(rows));
      const int64_t column = grid.Narrow(product, call.task);
      MultiplyByPacked(product, call.PackingOf(1, packing), call.in(1), column);
    };
  } else {
    step.rows = rows;
    step.is_product = true;
    step.run = [=](const Call& call) {
      MultiplyByPacked(product_of(call, call.rows), call.PackingOf(1, packing), call.in(1));
    };
  }
  builder.Add(std::move(step));
}

void LowerOverRows(Builder& builder, const DotShape& dot, Port addend, Port result) {
  // Several of these run in one loop, so a few threads need not share a small one. Its operands are
  // then contiguous and our kernel can prefetch them: in transformer-tutorial's step on Ice Lake
  // that took 29 ms in all, and oneDNN 34 ms.
  constexpr int64_t kSmallResult = 1 << 16;
  const Rows rows = builder.RowsOver(dot.axes.contracted);
  const int64_t m = dot.m, n = dot.n, k_per_row = dot.k / rows.capacity;
  const bool whole = m * n <= kSmallResult && builder.threads() <= 2;
  const bool bf16 = builder.bf16();
  const bool by_library = !whole && kernels::PrefersOneDnn();
  const TileGrid grid(m, n, whole ? 1 : TilesWanted(builder.threads()));
  builder.Add(
      {.kind = Step::kTasks,
       .tasks = grid.count(),
       .timing = Step::kLate,
       .reads = {builder.ReadAll(dot.left, rows), builder.ReadAll(dot.right, rows),
                 builder.ReadAll(addend)},
       .writes = {builder.WriteAll(result)},
       .overwrites = {{2, 0}},
       .scratch_size = bf16                  ? kernels::kBf16ScratchSize
                       : whole || by_library ? 0
                                             : kernels::kBlockedScratchSize,
       .flops = ProductFlops(rows, k_per_row * m * n),
       .run = [=](const Call& call) {
         const int64_t depth = call.frame.Count(rows) * k_per_row;
         kernels::Product product{m, depth, n, {call.in(0), 1, m}, call.out(), n, call.in(2), n};
         const MatrixView right{call.in(1) + grid.Narrow(product, call.task), n, 1};
         if (bf16) return kernels::MultiplyInBf16(product, right, call.scratch());
         if (whole) return kernels::Multiply(product, right);
         if (product.columns == 0) return;
         by_library ? kernels::MultiplyLarge(product, right)
                    : kernels::MultiplyBlocked(product, right, call.scratch());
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
               .flops = ProductFlops(rows, m * k * n),
               .run = [=](const Call& call) {
                 for (int64_t i = 0; i < call.rows; ++i) {
                   kernels::Multiply(
                       {m, k, n, {call.in(0) + i * m * k, k, 1}, call.out() + i * m * n, n},
                       {call.in(1) + i * k * n, n, 1});
                 }
               }});
}

}  // namespace

Port BiasOf(const Graph& graph, Port addend, const Dims& row) {
  if (!addend || graph.node(addend).kind() != OpKind::kBroadcast) return {};
  const Port source = graph.node(addend).inputs[0];
  return graph.type(source).dims == row ? source : Port{};
}

bool DotTakesAddend(const Graph& graph, const Node& dot) {
  const DotForm form = DotShape(graph, dot).form;
  return form == DotForm::kByWeights || form == DotForm::kOverRows;
}

bool DotIsProjection(const Graph& graph, const Node& dot) {
  const DotShape shape(graph, dot);
  return shape.form == DotForm::kByWeights && shape.axes.right_only.size() == 1;
}

Packing WeightPackingOf(const Builder& builder, const Node& dot) {
  const DotShape shape(builder.graph(), dot);
  return builder.PackingFor(shape.right, shape.k, shape.n, !shape.right_leads_with_k);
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
