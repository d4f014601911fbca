#include "kernels/cached_attention.h"

#include <span>

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cached_attention.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {
namespace {

// Keys are taken four at a time, which hides the latency of their sums and reads each entry from
// end to end.
constexpr int kKeysAtOnce = 4;

// Where some keys are in a cache. One that is out of range or past the count points at `zeros`.
struct KeyGroup {
  KeyGroup(const KeyValueCache& cache, const float* array, std::span<const int32_t> entries,
           int64_t first, const float* zeros) {
    for (int i = 0; i < kKeysAtOnce; ++i) {
      const int64_t entry = first + i < std::ssize(entries) ? entries[first + i] : -1;
      at[i] =
          entry >= 0 && entry < cache.size ? array + entry * cache.heads * cache.features : zeros;
    }
  }

  HWY_INLINE void Prefetch(int64_t head_start, int64_t feature) const {
    if (kLanes < 16 && feature % 16 != 0) return;
    for (const float* entry : at) __builtin_prefetch(entry + head_start + feature, 0, 2);
  }

  const float* at[kKeysAtOnce];
};

// Scores are [key][head], so that the softmax runs on all heads at once. Rows are whole vectors,
// since a load stalls behind a masked store that it overlaps.
HWY_INLINE int64_t ScoreStride(const KeyValueCache& cache) { return RoundUp(cache.heads, kLanes); }

void ScoreKeys(const KeyValueCache& cache, const float* query, std::span<const int32_t> entries,
               const float* zeros, float* scores) {
  const int64_t heads = cache.heads, features = cache.features, count = std::ssize(entries);
  for (int64_t first = 0; first < count; first += kKeysAtOnce) {
    const KeyGroup keys(cache, cache.keys, entries, first, zeros);
    const KeyGroup next(cache, cache.keys, entries, first + kKeysAtOnce, zeros);
    float* const rows = scores + first * ScoreStride(cache);
    std::fill_n(rows, kKeysAtOnce * ScoreStride(cache), 0.0F);
    for (int64_t head = 0; head < heads; ++head) {
      Floats sums[kKeysAtOnce];
      for (Floats& sum : sums) sum = hn::Zero(kFloat);
      ForVectors(features, [&](int64_t i, int64_t n) HWY_ATTR {
        next.Prefetch(head * features, i);
        const Floats part = LoadSome(query + head * features + i, n);
        for (int key = 0; key < kKeysAtOnce; ++key) {
          sums[key] = hn::MulAdd(part, LoadSome(keys.at[key] + head * features + i, n), sums[key]);
        }
      });
      for (int key = 0; key < kKeysAtOnce; ++key) {
        rows[key * ScoreStride(cache) + head] = SumOf(sums[key]);
      }
    }
  }
}

void SoftmaxOverKeys(const KeyValueCache& cache, int64_t count, float* scores) {
  const DistanceBias& bias = cache.bias;
  ForVectors(cache.heads, [&](int64_t head, int64_t n) HWY_ATTR {
    const auto at = [&](int64_t key) { return scores + key * ScoreStride(cache) + head; };
    Floats largest = Splat(-INFINITY), total = hn::Zero(kFloat);
    for (int64_t key = 0; key < count; ++key) {
      const Floats shift = bias.table != nullptr
                               ? LoadSome(bias.table + bias.IndexOf(key + 1 - count, head), n)
                               : hn::Zero(kFloat);
      const Floats score = hn::MulAdd(LoadSome(at(key)), Splat(cache.scale), shift);
      largest = hn::Max(largest, score);
      StoreSome(score, at(key));
    }
    for (int64_t key = 0; key < count; ++key) {
      const Floats weight = BoundedExp(hn::Sub(LoadSome(at(key)), largest));
      total = hn::Add(total, weight);
      StoreSome(weight, at(key));
    }
    const Floats share = hn::Div(Splat(1), total);
    for (int64_t key = 0; key < count; ++key) {
      StoreSome(hn::Mul(LoadSome(at(key)), share), at(key));
    }
  });
}

void SumValues(const KeyValueCache& cache, const float* weights, std::span<const int32_t> entries,
               const float* zeros, float* result) {
  const int64_t heads = cache.heads, features = cache.features;
  std::fill_n(result, heads * features, 0.0F);
  for (int64_t first = 0; first < std::ssize(entries); first += kKeysAtOnce) {
    const KeyGroup values(cache, cache.values, entries, first, zeros);
    const KeyGroup next(cache, cache.values, entries, first + kKeysAtOnce, zeros);
    for (int64_t head = 0; head < heads; ++head) {
      Floats factors[kKeysAtOnce];
      for (int key = 0; key < kKeysAtOnce; ++key) {
        factors[key] = Splat(weights[(first + key) * ScoreStride(cache) + head]);
      }
      ForVectors(features, [&](int64_t i, int64_t n) HWY_ATTR {
        next.Prefetch(head * features, i);
        Floats sum = LoadSome(result + head * features + i, n);
        for (int key = 0; key < kKeysAtOnce; ++key) {
          sum = hn::MulAdd(factors[key], LoadSome(values.at[key] + head * features + i, n), sum);
        }
        StoreSome(sum, result + head * features + i, n);
      });
    }
  }
}

}  // namespace

void AttendToCache(const KeyValueCache& cache, const float* query, const int32_t* entries,
                   int64_t count, float* scratch, float* result) {
  float* const weights = std::fill_n(scratch, cache.heads * cache.features, 0.0F);
  const std::span<const int32_t> listed(entries, count);
  ScoreKeys(cache, query, listed, scratch, weights);
  SoftmaxOverKeys(cache, count, weights);
  SumValues(cache, weights, listed, scratch, result);
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::kernels {

HWY_EXPORT(AttendToCache);

int64_t CachedAttentionScratchSize(int64_t most_entries, int64_t heads, int64_t features) {
  constexpr int64_t kMostLanes = 16;
  return features * heads +
         (most_entries + HWY_NAMESPACE::kKeysAtOnce) * RoundUp(heads, kMostLanes);
}

void AttendToCache(const KeyValueCache& cache, const float* query, const int32_t* entries,
                   int64_t count, float* scratch, float* result) {
  HWY_DYNAMIC_DISPATCH(AttendToCache)(cache, query, entries, count, scratch, result);
}

}  // namespace pentad::kernels
#endif
