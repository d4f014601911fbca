#pragma once

#include "graph/graph.h"

namespace pentad {

struct RotaryOp : Op {
  enum Slot { kX, kTurns };

  explicit RotaryOp(bool backwards) : Op(OpKind::kRotary), backwards(backwards) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Gradient(const GradientRequest& request) const override;
  Values Decompose(const Values& inputs) const override;

  bool backwards;
};

// Rotary positions (Su et al. 2021). `x` is [batch, length, heads, feature], and `turns`, which
// gets no gradient, is [batch, length, n]: n / 2 sines and then their cosines. In each run of n
// features, the i-th of the first half and that of the second turn by the i-th angle.
Value Rotary(const Value& x, const Value& turns);

}  // namespace pentad
