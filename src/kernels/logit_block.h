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

// Replaces each logit with exp(logit - the largest of its token in this block).
void ExponentiateBlock(const LogitBlock& block, const BlockStatistics& statistics);

// Replaces each element with element * factors[token] - offsets[token].
void RescaleBlock(const LogitBlock& block, const float* factors, const float* offsets);

}  // namespace pentad::kernels
