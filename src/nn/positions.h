#pragma once

#include "nn/scope.h"

namespace pentad::nn {

// The sines and cosines of Vaswani et al., interleaved, for i32 `positions` below `limit`.
Value SinusoidalPositions(const Value& positions, int64_t limit, const Dim& embed, DType dtype);

// T5's learned bias. Near distances have a bucket each, far ones share buckets that widen
// logarithmically, and all from `max_distance` on share the last.
struct RelativePositionBias {
  int64_t buckets = 32;
  int64_t max_distance = 128;
  bool bidirectional = true;

  // `distance` is the key's position minus the query's.
  int32_t BucketOf(int64_t distance) const;

  // The table by distance that attention takes.
  Value operator()(const Scope& scope, const Dim& heads) const;
};

}  // namespace pentad::nn
