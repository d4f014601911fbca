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

class CacheAttention {
 public:
  CacheAttention(const KeyValueCache& cache, const CacheQueries& queries, float* scratch)
      : cache_(cache),
        q_(queries),
        heads_(queries.end_head - queries.first_head),
        keys_(std::ssize(queries.entries)),
        stride_(RoundUp(heads_, kLanes)),
        zeros_(scratch),
        scores_(std::fill_n(scratch, cache.heads * cache.features, 0.0F)) {}

  void Run() const {
    ForEachKeyGroup(cache_.keys, [&](auto&&... work) HWY_ATTR { Score(work...); });
    for (int64_t query = 0; query < q_.rows * q_.group; ++query) {
      Softmax(ScoresOf(query, 0));
      for (int64_t head = 0; head < heads_; ++head)
        std::fill_n(q_.results + OffsetOf(query) + head * HeadStride(), cache_.features, 0.0F);
    }
    ForEachKeyGroup(cache_.values, [&](auto&&... work) HWY_ATTR { AddValues(work...); });
  }

 private:
  // A query's scores are [key][head], so that the softmax runs on all heads at once. Rows are whole
  // vectors, since a load stalls behind a masked store that it overlaps.
  float* ScoresOf(int64_t query, int64_t key) const {
    return scores_ + (query * (keys_ + kKeysAtOnce) + key) * stride_;
  }
  int64_t HeadStride() const { return q_.group * cache_.features; }
  int64_t OffsetOf(int64_t query) const {
    return (query / q_.group * cache_.heads + q_.first_head) * HeadStride() +
           query % q_.group * cache_.features;
  }

  template <typename Visit>
  HWY_INLINE void ForEachKeyGroup(const float* array, const Visit& visit) const {
    for (int64_t first = 0; first < keys_; first += kKeysAtOnce) {
      const KeyGroup keys(cache_, array, q_.entries, first, zeros_);
      const KeyGroup next(cache_, array, q_.entries, first + kKeysAtOnce, zeros_);
      int64_t query = 0;
      for (int64_t row = 0; row < q_.rows; ++row) {
        const int64_t start = (row * cache_.heads + q_.first_head) * HeadStride();
        for (int64_t member = 0; member < q_.group; ++member, ++query) {
          // Each query fetches a share of the next keys, which spreads that over all the work.
          visit(keys, next, query, start + member * cache_.features, ScoresOf(query, first));
        }
      }
    }
  }

  HWY_INLINE void Score(const KeyGroup& keys, const KeyGroup& next, int64_t query, int64_t offset,
                        float* scores) const {
    const int64_t features = cache_.features, stride = stride_, queries = q_.rows * q_.group;
    const float* own = q_.queries + offset;
    std::fill_n(scores, kKeysAtOnce * stride, 0.0F);
    for (int64_t head = 0, fetched = query; head < heads_; ++head, own += HeadStride()) {
      const int64_t start = (q_.first_head + head) * features;
      const bool fetches = head == fetched;
      fetched += fetches ? queries : 0;
      Floats sums[kKeysAtOnce];
      for (Floats& sum : sums) sum = hn::Zero(kFloat);
      ForVectors(features, [&](int64_t i, int64_t n) HWY_ATTR {
        if (fetches) next.Prefetch(start, i);
        const Floats part = LoadSome(own + i, n);
        for (int key = 0; key < kKeysAtOnce; ++key)
          sums[key] = hn::MulAdd(part, LoadSome(keys.at[key] + start + i, n), sums[key]);
      });
      for (int key = 0; key < kKeysAtOnce; ++key) scores[key * stride + head] = SumOf(sums[key]);
    }
  }

  void Softmax(float* scores) const {
    const DistanceBias& bias = cache_.bias;
    const int64_t count = keys_;
    const float cap = cache_.cap / cache_.scale;
    ForVectors(heads_, [&](int64_t head, int64_t n) HWY_ATTR {
      const auto at = [&](int64_t key) { return scores + key * stride_ + head; };
      Floats largest = Splat(-INFINITY), total = hn::Zero(kFloat);
      for (int64_t key = 0; key < count; ++key) {
        const Floats shift =
            bias.table != nullptr
                ? LoadSome(bias.table + bias.IndexOf(key + 1 - count, q_.first_head + head), n)
                : hn::Zero(kFloat);
        const Floats product = cap > 0 ? SoftCapOf(LoadSome(at(key)), cap) : LoadSome(at(key));
        const Floats score = hn::MulAdd(product, Splat(cache_.scale), shift);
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

  HWY_INLINE void AddValues(const KeyGroup& values, const KeyGroup& next, int64_t query,
                            int64_t offset, const float* weights) const {
    const int64_t features = cache_.features, stride = stride_, queries = q_.rows * q_.group;
    float* result = q_.results + offset;
    for (int64_t head = 0, fetched = query; head < heads_; ++head, result += HeadStride()) {
      const int64_t start = (q_.first_head + head) * features;
      const bool fetches = head == fetched;
      fetched += fetches ? queries : 0;
      Floats factors[kKeysAtOnce];
      for (int key = 0; key < kKeysAtOnce; ++key)
        factors[key] = Splat(weights[key * stride + head]);
      ForVectors(features, [&](int64_t i, int64_t n) HWY_ATTR {
        if (fetches) next.Prefetch(start, i);
        Floats sum = LoadSome(result + i, n);
        for (int key = 0; key < kKeysAtOnce; ++key)
          sum = hn::MulAdd(factors[key], LoadSome(values.at[key] + start + i, n), sum);
        StoreSome(sum, result + i, n);
      });
    }
  }

  const KeyValueCache cache_;
  const CacheQueries q_;
  const int64_t heads_, keys_, stride_;
  const float* const zeros_;
  float* const scores_;
};

}  // namespace

void AttendToCache(const KeyValueCache& cache, const CacheQueries& queries, float* scratch) {
  CacheAttention(cache, queries, scratch).Run();
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::kernels {

HWY_EXPORT(AttendToCache);

int64_t CachedAttentionScratchSize(const KeyValueCache& cache, int64_t most_entries,
                                   int64_t group) {
  constexpr int64_t kMostLanes = 16;
  return cache.features * cache.heads + CacheQueries::kMostRows * group *
                                            (most_entries + HWY_NAMESPACE::kKeysAtOnce) *
                                            RoundUp(cache.heads, kMostLanes);
}

void AttendToCache(const KeyValueCache& cache, const CacheQueries& queries, float* scratch) {
  HWY_DYNAMIC_DISPATCH(AttendToCache)(cache, queries, scratch);
}

}  // namespace pentad::kernels
#endif
