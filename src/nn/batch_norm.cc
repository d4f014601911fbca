#include "nn/batch_norm.h"

#include "graph/axes.h"
#include "graph/primitives.h"

namespace pentad::nn {

Value BatchNorm::operator()(const Scope& scope, const Value& x, const Tokens& tokens) const {
  const Value input = scope.Enter(x);
  const Dim& embed = input.dim(axis::kEmbed);
  Value mean = scope.Statistic("mean", {embed}, Filled(0));
  Value variance = scope.Statistic("variance", {embed}, Filled(1));
  if (scope.training()) {
    mean = MeanOverTokens(input, tokens);
    const Value centred = input - mean;
    variance = MeanOverTokens(centred * centred, tokens);
    scope.Observe("mean", mean);
    scope.Observe("variance", variance);
  }
  const Value gain = scope.Param("scale", {embed}, Filled(1)) / Sqrt(variance + epsilon);
  return (input - mean) * gain + scope.Param("bias", {embed}, Filled(0));
}

}  // namespace pentad::nn
