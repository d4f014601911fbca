#pragma once

#include "graph/graph.h"

namespace pentad {

// The gradient of a composite, kept as one node so that a back end can fuse it too. It takes the
// forward op's inputs and then the output's gradient. It is defined by differentiating the forward
// decomposition, so the two cannot disagree.
struct BackwardOp : Op {
  BackwardOp(std::shared_ptr<const Op> forward, std::vector<int> wanted)
      : Op(OpKind::kBackward), forward(std::move(forward)), wanted(std::move(wanted)) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Decompose(const Values& inputs) const override;

  std::shared_ptr<const Op> forward;
  std::vector<int> wanted;  // For each output, the input that it is the gradient of.
};

// The op that a Backward node differentiates, or the node's own.
inline const Op& ForwardOp(const Node& node) {
  return node.kind() == OpKind::kBackward ? *node.as<BackwardOp>().forward : *node.op;
}

// A composite whose gradient is a BackwardOp.
struct FusableOp : Op {
  using Op::Op;
  Values Gradient(const GradientRequest& request) const override;
};

}  // namespace pentad
