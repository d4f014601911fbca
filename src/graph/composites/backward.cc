#include "graph/composites/backward.h"

#include "graph/autodiff.h"
#include "graph/primitives.h"

namespace pentad {

std::vector<Type> BackwardOp::Infer(const Values& inputs) const {
  std::vector<Type> types;
  for (const int index : wanted) types.push_back(inputs[index].type());
  return types;
}

Values BackwardOp::Decompose(const Values& inputs) const {
  Values forward_inputs(inputs.begin(), inputs.end() - 1);
  Values wrt;
  for (const int index : wanted) {
    // A port of its own keeps the gradients apart when one value fills two roles.
    forward_inputs[index] = StopGradient(forward_inputs[index]);
    wrt.push_back(forward_inputs[index]);
  }
  return Backpropagate(forward->Decompose(forward_inputs)[0], inputs.back(), wrt);
}

Values FusableOp::Gradient(const GradientRequest& request) const {
  std::vector<int> wanted;
  for (int index = 0; index < std::ssize(request.wanted); ++index) {
    if (request.wanted[index]) wanted.push_back(index);
  }
  Values inputs = request.inputs;
  inputs.push_back(request.output_gradient);
  const Values outputs = request.output.graph().Apply(
      std::make_shared<BackwardOp>(shared_from_this(), wanted), inputs);
  Values gradients(request.inputs.size());
  for (size_t i = 0; i < wanted.size(); ++i) gradients[wanted[i]] = outputs[i];
  return gradients;
}

}  // namespace pentad
