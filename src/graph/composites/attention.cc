#include "graph/composites/attention.h"

#include "base/error.h"
#include "graph/composites/attention_weights.h"
#include "graph/composites/soft_cap.h"
#include "graph/primitives.h"

namespace pentad {

namespace {

Value AlongKeys(const Values& inputs, AttentionOp::Slot slot) {
  return Rename(inputs[slot], inputs[AttentionOp::kKey].dims()[1].axis, AttentionOp::kKeyAxis);
}

// Key position minus query position, wherever a query may see a key.
Value Distances(const Values& inputs) {
  const Value& positions = inputs[AttentionOp::kQueryPositions];
  if (positions.port() != inputs[AttentionOp::kKeyPositions].port()) {
    return -1 * positions + AlongKeys(inputs, AttentionOp::kKeyPositions);
  }
  // Within a segment that is the distance along the row, so one table serves the whole batch.
  const Dim& length = positions.dims()[1];
  return -1 * Iota(positions, length) + Iota(positions, {AttentionOp::kKeyAxis, length.size});
}

}  // namespace

std::vector<Type> AttentionOp::Infer(const Values& inputs) const {
  const Value& query = inputs[kQuery];
  RequireFloat(query, "the query");
  if (query.dims().size() != 4 || inputs[kKey].dims().size() != 4) {
    throw Error("queries and keys must be [batch, length, heads, feature]");
  }
  Type key_type = query.type();
  key_type.dims[1] = inputs[kKey].dims()[1];
  key_type.dims[3] = inputs[kKey].dims()[3];
  if (QueriesInGroup(query, key_type.dims[3], inputs[kBias]) > 1 && inputs[kDropoutKeys])
    throw Error("queries that share their keys take no dropout");
  RequireType(inputs[kKey], key_type, "the key");
  RequireType(inputs[kValue], key_type, "the value");

  const Type queries{DType::kI32, {query.dims()[0], query.dims()[1]}};
  const Type keys{DType::kI32, {key_type.dims[0], key_type.dims[1]}};
  RequireType(inputs[kQuerySegments], queries, "the queries' segment ids");
  RequireType(inputs[kQueryPositions], queries, "the queries' positions");
  RequireType(inputs[kKeySegments], keys, "the keys' segment ids");
  RequireType(inputs[kKeyPositions], keys, "the keys' positions");
  if (inputs[kBidirectional]) {
    if (!options.causal || queries != keys) {
      throw Error("bidirectional flags belong to causal self-attention");
    }
    RequireType(inputs[kBidirectional], queries, "the bidirectional flags");
  }
  if (inputs[kBias]) RequireDistanceBias(inputs[kBias], query);
  if (inputs[kDropoutKeys]) options.dropout.RequireKeys(inputs[kDropoutKeys], queries.dims);
  return {query.type()};
}

Value AttentionOp::Visible(const Values& inputs) const {
  const Value& segments = inputs[kQuerySegments];
  Value visible = Equal(segments, AlongKeys(inputs, kKeySegments)) * Less(0, segments);
  if (const auto window = static_cast<double>(options.limits.window); window > 0) {
    const Value distances = Distances(inputs);
    visible = visible * Less(Maximum(distances, -1 * distances), window);
  }
  if (!options.causal) return visible;
  Value in_order = Less(Distances(inputs), 1);
  if (const Value& flags = inputs[kBidirectional]) {
    in_order = Maximum(in_order, Less(0, flags * AlongKeys(inputs, kBidirectional)));
  }
  return visible * in_order;
}

Value AttentionOp::DropoutBits(const Value& keys, const Value& query,
                               const Value& key_positions) const {
  return FoldIn(FoldIn(options.dropout.Salted(keys), Iota(query, query.dims()[2])), key_positions);
}

Values AttentionOp::Decompose(const Values& inputs) const {
  const Dim& feature = inputs[kKey].dims()[3];
  const Value query = Ungrouped(inputs[kQuery], feature);
  Value scores = SoftCap(Dot(query, AlongKeys(inputs, kKey), {feature.axis}) * options.scale,
                         options.limits.cap);
  if (inputs[kBias]) scores = scores + BiasAtDistances(inputs[kBias], Distances(inputs));
  Value weights = MaskedSoftmax(scores, Visible(inputs), kKeyAxis);
  if (inputs[kDropoutKeys]) {
    weights = options.dropout.Drop(
        weights, DropoutBits(inputs[kDropoutKeys], query, AlongKeys(inputs, kKeyPositions)));
  }
  const Value sums = Broadcast(Dot(weights, AlongKeys(inputs, kValue), {kKeyAxis}), query.dims());
  return {query.dims().size() == 4 ? sums : Reshape(sums, inputs[kQuery].dims())};
}

Value Attention(const AttentionInputs& inputs, const AttentionOptions& options) {
  return Apply<AttentionOp>(
      {inputs.query, inputs.key, inputs.value, inputs.query_places.segment_ids,
       inputs.query_places.positions, inputs.key_places.segment_ids, inputs.key_places.positions,
       inputs.bidirectional, inputs.bias, options.dropout.rate > 0 ? inputs.dropout_keys : Value()},
      options);
}

}  // namespace pentad
