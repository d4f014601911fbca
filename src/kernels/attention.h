#pragma once

#include <cstdint>

#include "kernels/distance_bias.h"
#include "kernels/dropout_mask.h"

// Attention within one segment. Scores exist for one block of queries at a time, so memory is
// linear in length, and the backward pass computes them again.
namespace pentad::kernels {

inline constexpr int64_t kQueryBlock = 64;

// Arrays are [tokens, heads, features] and point at the segment's first token. Queries and results
// have `group` times the features, since so many share each head.
struct AttentionSegment {
  const float *query, *key, *value;
  int64_t queries, keys, heads, features, group;
  int64_t first_head, end_head;  // The heads to compute.
  int32_t first_query_position, first_key_position;
  float scale, cap;  // A cap of 0 is none.
  int32_t window;    // Likewise.
  bool causal;
  const int32_t* bidirectional;  // May be null.
  DistanceBias bias;
  DropoutMask mask;
};

struct AttentionGradients {
  const float* result;
  float *query, *key, *value;
  float* bias;  // Added to; may be null.
};

int64_t AttentionScratchSize(int64_t most_keys, int64_t features, bool capped);

void Attend(const AttentionSegment& segment, float* scratch, float* result);
void AttendBackward(const AttentionSegment& segment, float* scratch,
                    const AttentionGradients& gradients);

}  // namespace pentad::kernels
