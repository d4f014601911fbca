#pragma once

#include "graph/graph.h"

namespace pentad {

struct LogSumExpOp : Op {
  LogSumExpOp() : Op(OpKind::kLogSumExp) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Gradient(const GradientRequest& request) const override;
  Values Decompose(const Values& inputs) const override;
};

// log(sum(exp(x))) over the last axis, without overflow.
Value LogSumExp(const Value& x);

}  // namespace pentad
