#pragma once

#include <cstdint>

// The vector parts of the fused loss. Logits are stored [word][token], so the statistics of each
// token run down a column with no sums across lanes.
namespace pentad::kernels {

// `tokens` is a multiple of 16, and the per-token arrays are that long.
struct LogitBlock {
  float* logits;
  int64_t words, tokens, stride;
};

struct BlockStatistics {
  float* largest;
  float* exp_sum;  // Of logit minus largest.
  float* logit_sum;
};

// Adds each word's bias, unless there are none, and then caps the logits, unless `cap` is 0.
void AdjustBlock(const LogitBlock& block, const float* biases, float cap);

// Unless it `keeps_logits`, it replaces each with exp(logit - the largest of its token in this
// block).
void ExponentiateBlock(const LogitBlock& block, const BlockStatistics& statistics,
                       bool keeps_logits);

// Replaces each element with element * factors[token] - offsets[token].
void RescaleBlock(const LogitBlock& block, const float* factors, const float* offsets);

// Replaces each capped logit with exp(logit - log_sums[token]) * factors[token] - offsets[token],
// times the slope of the cap.
void CappedGradients(const LogitBlock& block, const float* log_sums, const float* factors,
                     const float* offsets, float cap);

}  // namespace pentad::kernels
