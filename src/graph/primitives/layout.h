#pragma once

#include "graph/graph.h"

namespace pentad {

// Puts the input's axes in the order of `dims` and repeats it along the others. With no new axis it
// is a transpose.
struct BroadcastOp : Op {
  explicit BroadcastOp(Dims dims) : Op(OpKind::kBroadcast), dims(std::move(dims)) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Gradient(const GradientRequest& request) const override;

  Dims dims;
};

// The same elements in the same order, under other axes.
struct ReshapeOp : Op {
  explicit ReshapeOp(Dims dims) : Op(OpKind::kReshape), dims(std::move(dims)) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Gradient(const GradientRequest& request) const override;

  Dims dims;
};

Value Broadcast(const Value& x, const Dims& dims);
Value Reshape(const Value& x, const Dims& dims);
Value Rename(const Value& x, std::string_view from, const std::string& to);

}  // namespace pentad
