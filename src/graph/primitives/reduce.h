#pragma once

#include "graph/graph.h"

namespace pentad {

struct ReduceOp : Op {
  ReduceOp(OpKind kind, Axes axes) : Op(kind), axes(std::move(axes)) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Gradient(const GradientRequest& request) const override;

  Axes axes;
};

// The largest elements along the last axis, best first, and their i32 indices. Equal elements keep
// their order.
struct TopKOp : Op {
  explicit TopKOp(Dim best) : Op(OpKind::kTopK), best(std::move(best)) {}
  std::vector<Type> Infer(const Values& inputs) const override;

  Dim best;
};

Value ReduceSum(const Value& x, const Axes& axes);
Value ReduceMax(const Value& x, const Axes& axes);
Value ReduceMean(const Value& x, const Axes& axes);
Value SumAll(const Value& x);

struct Ranking {
  Value values;
  Value indices;
};
Ranking TopK(const Value& x, const Dim& best);

}  // namespace pentad
