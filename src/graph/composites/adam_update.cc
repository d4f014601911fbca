#include "graph/composites/adam_update.h"

#include "graph/primitives.h"

namespace pentad {

std::vector<Type> AdamUpdateOp::Infer(const Values& inputs) const {
  const Type& type = inputs[kParameter].type();
  RequireFloat(inputs[kParameter], "the parameter");
  for (const Slot slot : {kFirstMoment, kSecondMoment, kGradient}) {
    RequireType(inputs[slot], type, "the moments and the gradient");
  }
  for (const Slot slot : {kGradientScale, kStepSize, kSecondCorrection, kParameterScale}) {
    RequireType(inputs[slot], {type.dtype, {}}, "the step's scalars");
  }
  RequireType(inputs[kEnabled], {DType::kI32, {}}, "the enabling flag");
  return {type, type, type};
}

Values AdamUpdateOp::Decompose(const Values& inputs) const {
  const auto [beta1, beta2, epsilon] = constants;
  const Value g = inputs[kGradient] * inputs[kGradientScale];
  const Value first = beta1 * inputs[kFirstMoment] + (1 - beta1) * g;
  const Value second = beta2 * inputs[kSecondMoment] + (1 - beta2) * g * g;
  const Value change =
      inputs[kStepSize] * first / (Sqrt(second) * inputs[kSecondCorrection] + epsilon);
  const Value parameter = inputs[kParameter] * inputs[kParameterScale] - change;
  const Value& enabled = inputs[kEnabled];
  return {Select(enabled, parameter, inputs[kParameter]),
          Select(enabled, first, inputs[kFirstMoment]),
          Select(enabled, second, inputs[kSecondMoment])};
}

AdamState AdamUpdate(const AdamState& state, const Value& gradient, const AdamStep& step,
                     AdamConstants constants) {
  const Values outputs = gradient.graph().Apply(
      std::make_shared<AdamUpdateOp>(constants),
      {state.parameter, state.first_moment, state.second_moment, gradient, step.gradient_scale,
       step.step_size, step.second_correction, step.parameter_scale, step.enabled});
  return {outputs[0], outputs[1], outputs[2]};
}

}  // namespace pentad
