#include "graph/composites/cached_attention.h"

#include "base/error.h"
#include "graph/composites/attention_weights.h"
#include "graph/composites/soft_cap.h"
#include "graph/primitives.h"

namespace pentad {

std::vector<Type> CachedAttentionOp::Infer(const Values& inputs) const {
  const Value& query = inputs[kQuery];
  RequireFloat(query, "the query");
  const Dims& dims = query.dims();
  if (dims.size() != 4 || inputs[kKeys].dims().size() != 3 || inputs[kEntries].dims().size() != 3) {
    throw Error(
        "queries must be [batch, length, heads, feature], caches [entry, heads, feature] and entries [batch, length, span]");
  }
  const Type cache{query.dtype(), {inputs[kKeys].dims()[0], dims[2], inputs[kKeys].dims()[2]}};
  QueriesInGroup(query, cache.dims[2], inputs[kBias]);
  RequireType(inputs[kKeys], cache, "the cache of keys");
  RequireType(inputs[kValues], cache, "the cache of values");
  RequireType(inputs[kEntries], {DType::kI32, {dims[0], dims[1], inputs[kEntries].dims()[2]}},
              "the entries");
  RequireType(inputs[kCounts], {DType::kI32, {dims[0], dims[1]}}, "the counts");
  if (inputs[kBias]) RequireDistanceBias(inputs[kBias], query);
  return {query.type()};
}

Values CachedAttentionOp::Decompose(const Values& inputs) const {
  const Dim& feature = inputs[kKeys].dims()[2];
  const Value query = Ungrouped(inputs[kQuery], feature);
  const Value& entries = inputs[kEntries];
  const Dim& span = entries.dims()[2];
  const Value distances = Broadcast(Iota(query, span), entries.dims()) - (inputs[kCounts] - 1);
  Value visible = Less(distances, 1);
  if (limits.window > 0) visible = visible * Less(static_cast<double>(-limits.window), distances);
  // Entries past the count may hold anything, even NaN, so they are not read.
  const Value used = Select(visible, entries, -1);

  Value scores =
      SoftCap(Dot(query, Gather(inputs[kKeys], used), {feature.axis}) * scale, limits.cap);
  if (inputs[kBias]) scores = scores + BiasAtDistances(inputs[kBias], distances);
  const Value weights = MaskedSoftmax(scores, visible, span.axis);
  const Value sums = Dot(weights, Gather(inputs[kValues], used), {span.axis});
  return {query.dims().size() == 4 ? sums : Reshape(sums, inputs[kQuery].dims())};
}

Value CachedAttention(const Value& query, const Value& keys, const Value& values,
                      const CacheView& view, const Value& bias, double scale, ScoreLimits limits) {
  return Apply<CachedAttentionOp>({query, keys, values, view.entries, view.counts, bias}, scale,
                                  limits);
}

}  // namespace pentad
