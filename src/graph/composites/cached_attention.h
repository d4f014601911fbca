#pragma once

#include "graph/composites/attention.h"

namespace pentad {

// Which entries of a key/value cache each query sees. Beams that share a past list the same
// entries, so reordering beams moves no keys.
struct CacheView {
  Value entries;  // i32 [batch, length, span], in order of position.
  Value counts;   // i32 [batch, length]: how many of them are in use.
};

struct CachedAttentionOp : Op {
  enum Slot { kQuery, kKeys, kValues, kEntries, kCounts, kBias };

  explicit CachedAttentionOp(double scale, ScoreLimits limits = {})
      : Op(OpKind::kCachedAttention), scale(scale), limits(limits) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Decompose(const Values& inputs) const override;

  double scale;
  ScoreLimits limits;
};

// Attention for decoding, over caches [entry, heads, feature]. For the optional `bias` and the
// window, which are as in Attention, a query stands at the position of its last entry.
Value CachedAttention(const Value& query, const Value& keys, const Value& values,
                      const CacheView& view, const Value& bias, double scale,
                      ScoreLimits limits = {});

}  // namespace pentad
