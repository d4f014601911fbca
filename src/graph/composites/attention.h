#pragma once

#include "graph/composites/backward.h"
#include "graph/composites/dropout.h"

namespace pentad {

// Where the tokens of a batch belong: two i32 values [batch, length]. Segment 0 is padding, and
// positions count up by one within a segment.
struct TokenPlaces {
  Value segment_ids;
  Value positions;
};

struct AttentionInputs {
  // [batch, length, heads, feature]. Keys and values may have another length axis than queries.
  // If the queries' features are a multiple of theirs, so many queries share each head.
  Value query, key, value;
  // A query sees the keys of its own row and segment.
  TokenPlaces query_places, key_places;
  // Optional, with `causal`: i32 [batch, length]. Flagged tokens, which must be the first
  // of their segment, also see each other's future.
  Value bidirectional = {};
  // Optional: [2 * reach + 1, heads], added to the scores by key position minus query position.
  Value bias = {};
  // Optional: u32, one for each query. A weight's bits fold in the head, then the key's position.
  Value dropout_keys = {};
};

// What Gemma does to its scores. 0 turns each off.
struct ScoreLimits {
  // As SoftCap's, after the scale.
  double cap = 0;
  // A query sees only the keys whose positions differ from its own by less than this.
  int64_t window = 0;

  bool operator==(const ScoreLimits&) const = default;
};

struct AttentionOptions {
  double scale = 1;
  bool causal = false;
  DropoutRule dropout = {};
  // Promises that the queries of a segment all have the same dropout key.
  bool segment_shares_mask = false;
  ScoreLimits limits = {};
};

struct AttentionOp : FusableOp {
  enum Slot {
    kQuery,
    kKey,
    kValue,
    kQuerySegments,
    kQueryPositions,
    kKeySegments,
    kKeyPositions,
    kBidirectional,
    kBias,
    kDropoutKeys,
    kSlotCount
  };

  explicit AttentionOp(AttentionOptions options)
      : FusableOp(OpKind::kAttention), options(options) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Decompose(const Values& inputs) const override;
  // Parts of the decomposition. The mask is over the queries and kKeyAxis.
  Value Visible(const Values& inputs) const;
  Value DropoutBits(const Value& keys, const Value& query, const Value& key_positions) const;

  static constexpr const char* kKeyAxis = "key_length";

  AttentionOptions options;
};

// softmax(scale * query . key + bias) . value, shaped as the query.
Value Attention(const AttentionInputs& inputs, const AttentionOptions& options);

}  // namespace pentad
