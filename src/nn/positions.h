#pragma once

#include "nn/scope.h"

namespace pentad::nn {

// The sines and cosines of Vaswani et al. The i-th of n angles is
// (position + first) / base^(i / (n - short_by)).
struct Sinusoids {
  // Whether each sine stands beside its cosine. Otherwise all the sines come first.
  bool interleaved = true;
  double base = 10000;
  int64_t first = 0, short_by = 0;

  // For i32 `positions` below `limit`.
  Value operator()(const Value& positions, int64_t limit, const Dim& features, DType dtype) const;
};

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
