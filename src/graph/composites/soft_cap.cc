#include "graph/composites/soft_cap.h"

#include "graph/primitives.h"

namespace pentad {

std::vector<Type> SoftCapOp::Infer(const Values& inputs) const {
  RequireFloat(inputs[0], "the input");
  return {inputs[0].type()};
}

Values SoftCapOp::Gradient(const GradientRequest& request) const {
  const Value share = request.output / cap;
  return {request.output_gradient * (1 - share * share)};
}

Values SoftCapOp::Decompose(const Values& inputs) const { return {Tanh(inputs[0] / cap) * cap}; }

Value SoftCap(const Value& x, double cap) { return cap > 0 ? Apply<SoftCapOp>({x}, cap) : x; }

}  // namespace pentad
