#pragma once

#include <cstdint>

#include "kernels/distance_bias.h"

namespace pentad::kernels {

// Caches are [size, heads, features]. An entry out of range reads as zeros.
struct KeyValueCache {
  const float *keys, *values;
  int64_t size, heads, features;
  float scale;
  DistanceBias bias;
};

int64_t CachedAttentionScratchSize(int64_t most_entries, int64_t heads, int64_t features);

// One query [heads, features] over `count` entries.
void AttendToCache(const KeyValueCache& cache, const float* query, const int32_t* entries,
                   int64_t count, float* scratch, float* result);

}  // namespace pentad::kernels
