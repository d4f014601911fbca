#pragma once

#include <cstdint>
#include <span>

#include "kernels/distance_bias.h"

namespace pentad::kernels {

// Caches are [size, heads, features]. An entry out of range reads as zeros.
struct KeyValueCache {
  const float *keys, *values;
  int64_t size, heads, features;
  float scale, cap;  // A cap of 0 is none.
  DistanceBias bias;
};

// Queries that see the same entries, as the beams of one source do, so that those are read once.
// A query's result does not depend on the others.
struct CacheQueries {
  static constexpr int64_t kMostRows = 8;

  // [rows, heads, group, features].
  const float* queries;
  float* results;
  int64_t rows, group;
  int64_t first_head, end_head;  // The heads to compute.
  std::span<const int32_t> entries;
};

int64_t CachedAttentionScratchSize(const KeyValueCache& cache, int64_t most_entries, int64_t group);

void AttendToCache(const KeyValueCache& cache, const CacheQueries& queries, float* scratch);

}  // namespace pentad::kernels
