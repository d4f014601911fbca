#include "kernels/logit_block.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/logit_block.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {

void AdjustBlock(const LogitBlock& block, const float* biases, float cap) {
  const auto [logits, words, tokens, stride] = block;
  for (int64_t word = 0; word < words; ++word) {
    const Floats bias = Splat(biases != nullptr ? biases[word] : 0);
    for (float* at = logits + word * stride; at < logits + word * stride + tokens; at += kLanes) {
      const Floats logit = hn::Add(LoadSome(at), bias);
      StoreSome(cap > 0 ? SoftCapOf(logit, cap) : logit, at);
    }
  }
}

void ExponentiateBlock(const LogitBlock& block, const BlockStatistics& statistics,
                       bool keeps_logits) {
  const auto [logits, words, tokens, stride] = block;
  for (int64_t token = 0; token < tokens; token += kLanes) {
    float* const column = logits + token;
    Floats largest = Splat(-3e38F), other = largest;
    for (int64_t word = 0; word < words; word += 2) {
      largest = hn::Max(largest, LoadSome(column + word * stride));
      other = hn::Max(other, LoadSome(column + std::min(word + 1, words - 1) * stride));
    }
    largest = hn::Max(largest, other);
    Floats exp_sum = hn::Zero(kFloat), logit_sum = exp_sum;
    for (int64_t word = 0; word < words; ++word) {
      const Floats logit = LoadSome(column + word * stride);
      const Floats weight = BoundedExp(hn::Sub(logit, largest));
      logit_sum = hn::Add(logit_sum, logit);
      exp_sum = hn::Add(exp_sum, weight);
      if (!keeps_logits) StoreSome(weight, column + word * stride);
    }
    StoreSome(largest, statistics.largest + token);
    StoreSome(exp_sum, statistics.exp_sum + token);
    StoreSome(logit_sum, statistics.logit_sum + token);
  }
}

void RescaleBlock(const LogitBlock& block, const float* factors, const float* offsets) {
  const auto [logits, words, tokens, stride] = block;
  for (int64_t word = 0; word < words; ++word) {
    float* const row = logits + word * stride;
    for (int64_t i = 0; i < tokens; i += kLanes) {
      StoreSome(hn::MulSub(LoadSome(row + i), LoadSome(factors + i), LoadSome(offsets + i)),
                row + i);
    }
  }
}

void CappedGradients(const LogitBlock& block, const float* log_sums, const float* factors,
                     const float* offsets, float cap) {
  const auto [logits, words, tokens, stride] = block;
  for (int64_t word = 0; word < words; ++word) {
    float* const row = logits + word * stride;
    for (int64_t i = 0; i < tokens; i += kLanes) {
      const Floats logit = LoadSome(row + i);
      const Floats share = BoundedExp(hn::Sub(logit, LoadSome(log_sums + i)));
      const Floats gradient = hn::MulSub(share, LoadSome(factors + i), LoadSome(offsets + i));
      StoreSome(hn::Mul(gradient, SoftCapSlope(logit, cap)), row + i);
    }
  }
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::kernels {

HWY_EXPORT(AdjustBlock);
HWY_EXPORT(ExponentiateBlock);
HWY_EXPORT(RescaleBlock);
HWY_EXPORT(CappedGradients);

void AdjustBlock(const LogitBlock& block, const float* biases, float cap) {
  HWY_DYNAMIC_DISPATCH(AdjustBlock)(block, biases, cap);
}

void ExponentiateBlock(const LogitBlock& block, const BlockStatistics& statistics,
                       bool keeps_logits) {
  HWY_DYNAMIC_DISPATCH(ExponentiateBlock)(block, statistics, keeps_logits);
}

void CappedGradients(const LogitBlock& block, const float* log_sums, const float* factors,
                     const float* offsets, float cap) {
  HWY_DYNAMIC_DISPATCH(CappedGradients)(block, log_sums, factors, offsets, cap);
}

void RescaleBlock(const LogitBlock& block, const float* factors, const float* offsets) {
  HWY_DYNAMIC_DISPATCH(RescaleBlock)(block, factors, offsets);
}

}  // namespace pentad::kernels
#endif
