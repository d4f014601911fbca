#pragma once

#include "graph/graph.h"

namespace pentad {

struct SoftCapOp : Op {
  explicit SoftCapOp(double cap) : Op(OpKind::kSoftCap), cap(cap) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Gradient(const GradientRequest& request) const override;
  Values Decompose(const Values& inputs) const override;

  double cap;
};

// cap * tanh(x / cap). A cap of 0 leaves x as it is.
Value SoftCap(const Value& x, double cap);

}  // namespace pentad
