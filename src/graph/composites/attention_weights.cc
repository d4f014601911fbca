#include "graph/composites/attention_weights.h"

#include "base/error.h"
#include "graph/primitives.h"

namespace pentad {

int64_t QueriesInGroup(const Value& query, const Dim& key_feature, const Value& bias) {
  const Dim& own = query.dims()[3];
  if (own == key_feature) return 1;
  if (own.axis == key_feature.axis || own.size % key_feature.size != 0 || bias) {
    throw Error(
        "queries must have the keys' features or, with no bias, a multiple of them on an axis of another name");
  }
  return own.size / key_feature.size;
}

Value Ungrouped(const Value& query, const Dim& key_feature) {
  const Dims& dims = query.dims();
  if (dims[3] == key_feature) return query;
  return Reshape(
      query,
      {dims[0], dims[1], dims[2], {"group_member", dims[3].size / key_feature.size}, key_feature});
}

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
