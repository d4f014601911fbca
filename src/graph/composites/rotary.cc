#include "graph/composites/rotary.h"

#include "base/error.h"
#include "graph/primitives.h"

namespace pentad {

std::vector<Type> RotaryOp::Infer(const Values& inputs) const {
  RequireFloat(inputs[kX], "the input");
  const Dims &x = inputs[kX].dims(), &turns = inputs[kTurns].dims();
  if (x.size() != 4 || turns.size() != 3 || turns[2].size % 2 != 0 ||
      x[3].size % turns[2].size != 0) {
    throw Error(
        "the input must be [batch, length, heads, feature], and the turns [batch, length, n] with an even n that divides the features");
  }
  RequireType(inputs[kTurns], {inputs[kX].dtype(), {x[0], x[1], turns[2]}}, "the turns");
  return {inputs[kX].type()};
}

Values RotaryOp::Gradient(const GradientRequest& request) const {
  return {Apply<RotaryOp>({request.output_gradient, request.inputs[kTurns]}, !backwards)};
}

Values RotaryOp::Decompose(const Values& inputs) const {
  const Dims& dims = inputs[kX].dims();
  const int64_t run = inputs[kTurns].dims()[2].size;
  const Dim half{"rotary_half", 2}, angle{"rotary_angle", run / 2};
  const Value is_second = Iota(inputs[kX], half);
  const auto halves_of = [&](const Value& both) {
    return std::pair(ReduceSum(Select(is_second, 0, both), {half.axis}),
                     ReduceSum(Select(is_second, both, 0), {half.axis}));
  };
  const Dims split = {dims[0], dims[1], dims[2], {"rotary_run", dims[3].size / run}, half, angle};
  const auto [first, second] = halves_of(Reshape(inputs[kX], split));
  auto [sine, cosine] = halves_of(Reshape(inputs[kTurns], {dims[0], dims[1], half, angle}));
  if (backwards) sine = -sine;
  const Value turned = Select(Broadcast(is_second, split), second * cosine + first * sine,
                              first * cosine - second * sine);
  return {Reshape(Broadcast(turned, split), dims)};
}

Value Rotary(const Value& x, const Value& turns) { return Apply<RotaryOp>({x, turns}, false); }

}  // namespace pentad
