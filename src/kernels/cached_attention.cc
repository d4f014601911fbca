#include "kernels/cached_attention.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cached_attention.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {

void AttendToCache(const KeyValueCache& cache, const float* query, const int32_t* entries,
                   int64_t count, float* scratch, float* result) {
  const int64_t heads = cache.heads, features = cache.features, width = heads * features;
  const auto in_range = [&](int64_t key) { return entries[key] >= 0 && entries[key] < cache.size; };
  float* const weights = scratch;  // [key][head], so the softmax runs on all heads at once.

  for (int64_t key = 0; key < count; ++key) {
    for (int64_t head = 0; head < heads; ++head) {
      Floats sum = hn::Zero(kFloat);
      if (in_range(key)) {
        const float* stored = cache.keys + entries[key] * width + head * features;
        ForVectors(features, [&](int64_t i, int64_t n) HWY_ATTR {
          sum = hn::MulAdd(LoadSome(query + head * features + i, n), LoadSome(stored + i, n), sum);
        });
      }
      const DistanceBias& bias = cache.bias;
      weights[key * heads + head] =
          SumOf(sum) * cache.scale +
          (bias.table != nullptr ? bias.table[bias.IndexOf(key + 1 - count, head)] : 0);
    }
  }

  ForVectors(heads, [&](int64_t head, int64_t n) HWY_ATTR {
    const auto at = [&](int64_t key) { return weights + key * heads + head; };
    Floats largest = Splat(-INFINITY), total = hn::Zero(kFloat);
    for (int64_t key = 0; key < count; ++key) largest = hn::Max(largest, LoadSome(at(key), n));
    for (int64_t key = 0; key < count; ++key) {
      const Floats weight = BoundedExp(hn::Sub(LoadSome(at(key), n), largest));
      total = hn::Add(total, weight);
      StoreSome(weight, at(key), n);
    }
    StoreSome(hn::Div(Splat(1), total), at(count), n);
  });

  for (int64_t head = 0; head < heads; ++head) {
    const Floats share = Splat(count > 0 ? weights[count * heads + head] : 0);
    ForVectors(features, [&](int64_t i, int64_t n) HWY_ATTR {
      Floats sum = hn::Zero(kFloat);
      for (int64_t key = 0; key < count; ++key) {
        if (!in_range(key)) continue;
        const float* stored = cache.values + entries[key] * width + head * features;
        sum = hn::MulAdd(Splat(weights[key * heads + head]), LoadSome(stored + i, n), sum);
      }
      StoreSome(hn::Mul(sum, share), result + head * features + i, n);
    });
  }
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::kernels {

HWY_EXPORT(AttendToCache);

int64_t CachedAttentionScratchSize(int64_t most_entries, int64_t heads) {
  return (most_entries + 1) * heads;
}

void AttendToCache(const KeyValueCache& cache, const float* query, const int32_t* entries,
                   int64_t count, float* scratch, float* result) {
  HWY_DYNAMIC_DISPATCH(AttendToCache)(cache, query, entries, count, scratch, result);
}

}  // namespace pentad::kernels
#endif
