#include "graph/composites/log_sum_exp.h"

#include "base/error.h"
#include "graph/primitives.h"

namespace pentad {

std::vector<Type> LogSumExpOp::Infer(const Values& inputs) const {
  RequireFloat(inputs[0], "the input");
  Type type = inputs[0].type();
  if (type.dims.empty()) throw Error("a scalar has no axis to sum over");
  type.dims.pop_back();
  return {type};
}

Values LogSumExpOp::Gradient(const GradientRequest& request) const {
  return {Exp(request.inputs[0] - request.output) * request.output_gradient};
}

Values LogSumExpOp::Decompose(const Values& inputs) const {
  const Value& x = inputs[0];
  const Axes last = {x.dims().back().axis};
  const Value largest = StopGradient(ReduceMax(x, last));
  return {Log(ReduceSum(Exp(x - largest), last)) + largest};
}

Value LogSumExp(const Value& x) { return Apply<LogSumExpOp>({x}); }

}  // namespace pentad
