#include "graph/composites/norm.h"

#include "base/error.h"
#include "graph/primitives.h"

namespace pentad {

std::vector<Type> NormOp::Infer(const Values& inputs) const {
  const Value& x = inputs[kX];
  RequireFloat(x, "the input");
  if (x.dims().empty()) throw Error("a scalar has no axis to normalise");
  const Type feature{x.dtype(), {x.dims().back()}};
  RequireType(inputs[kScale], feature, "the scale");
  if (inputs[kBias]) RequireType(inputs[kBias], feature, "the bias");
  return {x.type()};
}

Values NormOp::Decompose(const Values& inputs) const {
  Value x = inputs[kX];
  const Axes feature = {x.dims().back().axis};
  if (options.subtract_mean) x = x - ReduceMean(x, feature);
  const Value y = x / Sqrt(ReduceMean(x * x, feature) + options.epsilon) * inputs[kScale];
  return {inputs[kBias] ? y + inputs[kBias] : y};
}

Value Norm(const Value& x, const Value& scale, const Value& bias, NormOptions options) {
  return Apply<NormOp>({x, scale, bias}, options);
}

}  // namespace pentad
