#include "graph/composites/activation.h"

#include <cmath>
#include <numbers>

#include "base/gelu_fit.h"
#include "graph/primitives.h"

namespace pentad {
namespace {

Value ExactGelu(const Value& x) {
  const Value bounded = Minimum(Maximum(x, -kGeluFitsUpTo), kGeluFitsUpTo);
  const Value square = bounded * bounded;
  Value polynomial = ScalarLike(x, kGeluFit[0]);
  for (size_t i = 1; i < kGeluFit.size(); ++i) polynomial = square * polynomial + kGeluFit[i];
  return 0.5 * x * (1 + Tanh(bounded * polynomial));
}

}  // namespace

std::vector<Type> ActivationOp::Infer(const Values& inputs) const {
  RequireFloat(inputs[0], "the input");
  if (inputs[1]) dropout.RequireKeys(inputs[1], LeadingDims(inputs[0], inputs[1]));
  return {inputs[0].type()};
}

Values ActivationOp::Gradient(const GradientRequest& request) const {
  if (function != Activation::kRelu) return FusableOp::Gradient(request);
  return {Apply<ReluGradientOp>({request.output, request.output_gradient}, dropout.kept_scale())};
}

Values ActivationOp::Decompose(const Values& inputs) const {
  const Value& x = inputs[0];
  if (function == Activation::kRelu) return {Dropout(Maximum(x, 0), inputs[1], dropout)};
  if (function == Activation::kSilu)
    return {Dropout(0.5 * x * (1 + Tanh(0.5 * x)), inputs[1], dropout)};
  if (function == Activation::kGeluExact) return {Dropout(ExactGelu(x), inputs[1], dropout)};
  const Value gate = Tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x));
  return {Dropout(0.5 * x * (1 + gate), inputs[1], dropout)};
}

Values ReluGradientOp::Decompose(const Values& inputs) const {
  return {Select(Less(0, inputs[0]), inputs[1] * scale, 0)};
}

Value Activate(Activation function, const Value& x, const Value& dropout_keys,
               DropoutRule dropout) {
  if (function == Activation::kLinear) return Dropout(x, dropout_keys, dropout);
  if (!dropout_keys || dropout.rate == 0) {
    return Apply<ActivationOp>({x, {}}, function, DropoutRule{});
  }
  return Apply<ActivationOp>({x, dropout_keys}, function, dropout);
}

}  // namespace pentad
