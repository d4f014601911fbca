#include "graph/composites/attention.h"

#include "base/error.h"
#include "graph/composites/attention_weights.h"
#include "graph/primitives.h"

namespace pentad {

std::vector<Type> AttentionOp::Infer(const Values& inputs) const {
  const Value& query = inputs[kQuery];
  RequireFloat(query, "the query");
  if (query.dims().size() != 4 || inputs[kKey].dims().size() != 4) {
    throw Error("queries and keys must be [batch, length, heads, feature]");
  }
  Type key_type = query.type();
  key_type.dims[1] = inputs[kKey].dims()[1];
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

Values AttentionOp::Decompose(const Values& inputs) const {
  const Value& query = inputs[kQuery];
  const std::string key_axis = "key_length";
  const auto along_keys = [&](Slot slot) {
    return Rename(inputs[slot], inputs[kKey].dims()[1].axis, key_axis);
  };
  const Value key_positions = along_keys(kKeyPositions);
  const Value distances = -1 * inputs[kQueryPositions] + key_positions;

  const Value& segments = inputs[kQuerySegments];
  Value visible = Equal(segments, along_keys(kKeySegments)) * Less(0, segments);
  if (options.causal) {
    Value in_order = Less(distances, 1);
    if (const Value& flags = inputs[kBidirectional]) {
      in_order = Maximum(in_order, Less(0, flags * along_keys(kBidirectional)));
    }
    visible = visible * in_order;
  }

  Value scores = Dot(query, along_keys(kKey), {query.dims()[3].axis}) * options.scale;
  if (inputs[kBias]) scores = scores + BiasAtDistances(inputs[kBias], distances);
  Value weights = MaskedSoftmax(scores, visible, key_axis);
  if (inputs[kDropoutKeys]) {
    const Value head_keys =
        FoldIn(options.dropout.Salted(inputs[kDropoutKeys]), Iota(query, query.dims()[2]));
    weights = options.dropout.Drop(weights, FoldIn(head_keys, key_positions));
  }
  return {Broadcast(Dot(weights, along_keys(kValue), {key_axis}), query.dims())};
}

Value Attention(const AttentionInputs& inputs, const AttentionOptions& options) {
  return Apply<AttentionOp>(
      {inputs.query, inputs.key, inputs.value, inputs.query_places.segment_ids,
       inputs.query_places.positions, inputs.key_places.segment_ids, inputs.key_places.positions,
       inputs.bidirectional, inputs.bias, options.dropout.rate > 0 ? inputs.dropout_keys : Value()},
      options);
}

}  // namespace pentad
