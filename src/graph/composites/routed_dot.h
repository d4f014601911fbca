#pragma once

#include "graph/graph.h"

// Products in which each row has its own matrix, chosen by an i32 id. The ids have all the axes of
// x but its last. A row whose id is out of range gives zeros and adds nothing.
namespace pentad {

struct RoutedDotOp : Op {
  enum Slot { kX, kWeights, kIds };
  RoutedDotOp() : Op(OpKind::kRoutedDot) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Gradient(const GradientRequest& request) const override;
  Values Decompose(const Values& inputs) const override;
};

// The gradient of those weights: for each id, the sum of its rows' outer products.
struct RoutedOuterOp : Op {
  enum Slot { kLeft, kRight, kIds };
  explicit RoutedOuterOp(Dim routes) : Op(OpKind::kRoutedOuter), routes(std::move(routes)) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Decompose(const Values& inputs) const override;

  Dim routes;
};

// The weights are [routes, a, b], where a or b is the last axis of x. The other takes its place.
Value RoutedDot(const Value& x, const Value& weights, const Value& ids);

}  // namespace pentad
