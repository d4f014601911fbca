#pragma once

#include "graph/graph.h"

namespace pentad {

// The roles of a product's axes. The result is [shared, left_only, right_only].
struct DotAxes {
  Dims shared;  // On both sides and not contracted.
  Dims left_only;
  Dims right_only;
  Dims contracted;  // In the left operand's order.
};

struct DotOp : Op {
  explicit DotOp(Axes contracted) : Op(OpKind::kDot), contracted(std::move(contracted)) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Gradient(const GradientRequest& request) const override;
  DotAxes Classify(const Dims& left, const Dims& right) const;

  Axes contracted;
};

// Multiplies, matching axes by name, and sums over `contracted`.
Value Dot(const Value& left, const Value& right, const Axes& contracted);

}  // namespace pentad
