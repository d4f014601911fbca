#pragma once

#include "graph/graph.h"

namespace pentad {

struct OrthogonalizeOp : Op {
  OrthogonalizeOp() : Op(OpKind::kOrthogonalize) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Decompose(const Values& inputs) const override;
};

// For each matrix in the last two axes: the one with the same singular vectors, and singular values
// near 1. Those far below the largest only grow towards it. It has no gradient.
Value Orthogonalize(const Value& x);

}  // namespace pentad
