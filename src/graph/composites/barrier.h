#pragma once

#include "graph/graph.h"

namespace pentad {

// Gives back its inputs, and none before all are there. A compiler may not look through it, so
// what is computed again behind one is not merged with the first time.
struct BarrierOp : Op {
  BarrierOp() : Op(OpKind::kBarrier) {}
  std::vector<Type> Infer(const Values& inputs) const override {
    std::vector<Type> types;
    for (const Value& input : inputs) types.push_back(input.type());
    return types;
  }
  Values Gradient(const GradientRequest& request) const override {
    return {request.output_gradient};
  }
  Values Decompose(const Values& inputs) const override { return inputs; }
};

inline Values Barrier(const Values& values) {
  return values[0].graph().Apply(std::make_shared<BarrierOp>(), values);
}

}  // namespace pentad
