#include "graph/composites/attention_weights.h"

#include "base/error.h"
#include "graph/primitives.h"

namespace pentad {

void RequireDistanceBias(const Value& bias, const Value& query) {
  if (bias.dims().size() != 2 || bias.dims()[0].size % 2 == 0) {
    throw Error("the bias must be [distances, heads], with an odd number of distances");
  }
  RequireType(bias, {query.dtype(), {bias.dims()[0], query.dims()[2]}}, "the bias");
}

Value BiasAtDistances(const Value& bias, const Value& distances) {
  const int64_t reach = bias.dims()[0].size / 2;
  return Gather(bias, Minimum(Maximum(distances, -reach), reach) + reach);
}

Value MaskedSoftmax(const Value& scores, const Value& visible, const std::string& axis) {
  const Value mask = Broadcast(visible, scores.dims());
  const Value masked = Select(mask, scores, -1e30);
  const Value weights = Exp(masked - StopGradient(ReduceMax(masked, {axis})));
  return Select(mask, weights / ReduceSum(weights, {axis}), 0);
}

}  // namespace pentad
