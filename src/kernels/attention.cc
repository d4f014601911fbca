#include "kernels/attention.h"

#include <initializer_list>

#include "base/arithmetic.h"
#include "kernels/matmul.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {
namespace {

// Each pass takes the keys in runs whose scores stay in cache. On Zen 3, 96 beat 48.
constexpr int64_t kKeysInRun = 16 * kRowMultiple;

struct KeyRun {
  int64_t begin, end;
  int64_t size() const { return end - begin; }
};

// One head and up to kQueryBlock queries. Scores are stored [key][query], so that the softmax
// runs down the columns with no sums across lanes.
class QueryBlock {
 public:
  QueryBlock(const AttentionSegment& segment, int64_t head, int64_t member, int64_t first,
             float* scratch)
      : s_(segment),
        head_(head),
        first_(first),
        count_(std::min(kQueryBlock, segment.queries - first)),
        width_(RoundUp(count_, kLanes)),
        stride_(segment.heads * segment.features),
        query_stride_(stride_ * segment.group),
        key_offset_(head * segment.features),
        query_offset_(first * query_stride_ + (head * segment.group + member) * segment.features),
        is_first_(first == 0 && member == 0),
        first_distance_(segment.first_key_position - segment.first_query_position - first),
        keys_(segment.causal && segment.bidirectional == nullptr
                  ? std::clamp<int64_t>(count_ - first_distance_, 0, segment.keys)
                  : segment.keys),
        transposed_(scratch),
        weights_(transposed_ + segment.features * width_),
        score_gradients_(weights_ + keys_ * width_),
        by_diagonal_(score_gradients_ + keys_ * width_),
        slopes_(by_diagonal_ + keys_ + width_) {}

  void Forward(float* result) {
    Exponentiate();
    ForRuns([&](KeyRun run) HWY_ATTR {
      for (int64_t lane = 0; lane < width_; lane += kLanes) {
        s_.mask.keys != nullptr ? Normalize<true>(run, lane) : Normalize<false>(run, lane);
      }
      SumOverKeys(run, weights_, s_.value, result);
    });
  }

  void Backward(const AttentionGradients& gradients) {
    const bool dropout = s_.mask.keys != nullptr, for_bias = gradients.bias != nullptr;
    Exponentiate();
    Transpose(gradients.result);
    ForRuns([&](KeyRun run) HWY_ATTR {
      DotWithKeys(run, s_.value, score_gradients_);
      for (int64_t lane = 0; lane < width_; lane += kLanes) {
        dropout ? AddToExpected<true>(run, lane) : AddToExpected<false>(run, lane);
      }
    });
    if (for_bias) std::fill_n(by_diagonal_, keys_ + width_, 0.0F);
    ForRuns([&](KeyRun run) HWY_ATTR {
      dropout ? SoftmaxBackward<true>(run, for_bias) : SoftmaxBackward<false>(run, for_bias);
      if (s_.cap > 0) ThroughCap(run);
      SumOverQueries(run, weights_, gradients.result, gradients.value);
      SumOverQueries(run, score_gradients_, s_.query, gradients.key);
      SumOverKeys(run, score_gradients_, s_.key, gradients.query);
    });
    for (int64_t i = 0; for_bias && i < keys_ + width_; ++i) {
      gradients.bias[BiasIndex(i)] += by_diagonal_[i];
    }
    for (int64_t key = keys_; is_first_ && key < s_.keys; ++key) {
      std::fill_n(gradients.value + key * stride_ + key_offset_, s_.features, 0.0F);
      std::fill_n(gradients.key + key * stride_ + key_offset_, s_.features, 0.0F);
    }
  }

 private:
  // With no keys there is one empty run, so that sums over it are still written.
  template <typename Visit>
  HWY_INLINE void ForRuns(const Visit& visit) const {
    for (int64_t key = 0; key == 0 || key < keys_; key += kKeysInRun) {
      visit(KeyRun{key, std::min(keys_, key + kKeysInRun)});
    }
  }

  // A bias depends only on query minus key, so a key's biases are a window of one array.
  float* Diagonals(int64_t key, int64_t lane) const { return by_diagonal_ + keys_ - key + lane; }
  int64_t BiasIndex(int64_t diagonal) const {
    return s_.bias.IndexOf(first_distance_ + keys_ - diagonal, head_);
  }

  HWY_INLINE Bits HeadKeys(int64_t lane) const {
    const Bits keys = LoadSome(s_.mask.keys + first_ + lane, count_ - lane);
    return FoldInto(FoldInto(keys, s_.mask.salt), head_);
  }

  HWY_INLINE Floats DropoutFactors(Bits head_keys, int64_t key) const {
    return ZeroWhereBelow(FoldInto(head_keys, s_.first_key_position + key), s_.mask.threshold,
                          Splat(s_.mask.kept_scale));
  }

  void Transpose(const float* per_query) {
    TransposePadded(per_query + query_offset_, query_stride_, count_, s_.features, transposed_,
                    width_);
  }

  // products[key][query] = per_key[key] . what was transposed last[query].
  void DotWithKeys(KeyRun run, const float* per_key, float* products) const {
    const MatrixView left{per_key + run.begin * stride_ + key_offset_, stride_, 1};
    kernels::MultiplyInPlace(
        {run.size(), s_.features, width_, left, products + run.begin * width_, width_}, transposed_,
        width_);
  }

  void SumOverKeys(KeyRun run, const float* factors, const float* per_key, float* per_query) const {
    const MatrixView left{factors + run.begin * width_, 1, width_};
    per_query += query_offset_;
    const float* const so_far = run.begin > 0 ? per_query : nullptr;
    kernels::MultiplyInPlace(
        {count_, run.size(), s_.features, left, per_query, query_stride_, so_far, query_stride_},
        per_key + run.begin * stride_ + key_offset_, stride_);
  }

  void SumOverQueries(KeyRun run, const float* factors, const float* per_query,
                      float* per_key) const {
    const MatrixView left{factors + run.begin * width_, width_, 1};
    per_key += run.begin * stride_ + key_offset_;
    const float* const so_far = is_first_ ? nullptr : per_key;
    kernels::MultiplyInPlace(
        {run.size(), count_, s_.features, left, per_key, stride_, so_far, stride_},
        per_query + query_offset_, query_stride_);
  }

  // Leaves weights that are still to be divided by their totals.
  void Exponentiate() {
    for (int64_t i = 0; s_.bias.table != nullptr && i < keys_ + width_; ++i) {
      by_diagonal_[i] = s_.bias.table[BiasIndex(i)];
    }
    for (int64_t lane = 0; lane < width_; lane += kLanes) {
      // Finite, so that a query that sees nothing gets weights of 0.
      StoreSome(Splat(-3e38F), largest_ + lane);
      StoreSome(Splat(1e-30F), totals_ + lane);
      StoreSome(hn::Zero(kFloat), expected_ + lane);
    }
    Transpose(s_.query);
    ForRuns([&](KeyRun run) HWY_ATTR {
      DotWithKeys(run, s_.key, weights_);
      if (s_.cap > 0 || s_.window > 0) Limit(run);
      for (int64_t lane = 0; lane < width_; lane += kLanes) FinishScores(run, lane);
    });
    ForRuns([&](KeyRun run) HWY_ATTR {
      for (int64_t lane = 0; lane < width_; lane += kLanes) AddToTotals(run, lane);
    });
  }

  // The scores are still to be scaled, so the cap is divided by the scale.
  void Limit(KeyRun run) {
    const float cap = s_.cap / s_.scale;
    const Ints window = hn::Set(kInt, s_.window > 0 ? s_.window : INT32_MAX);
    for (int64_t key = run.begin; key < run.end; ++key) {
      for (int64_t lane = 0; lane < width_; lane += kLanes) {
        const int64_t place = key * width_ + lane;
        Floats score = LoadSome(weights_ + place);
        if (cap > 0) {
          score = SoftCapOf(score, cap);
          StoreSome(SoftCapSlope(score, cap), slopes_ + place);
        }
        const Ints gap =
            hn::Abs(hn::Iota(kInt, static_cast<int32_t>(lane - first_distance_ - key)));
        const auto is_near = hn::RebindMask(kFloat, hn::Lt(gap, window));
        StoreSome(hn::IfThenElse(is_near, score, Splat(-INFINITY)), weights_ + place);
      }
    }
  }

  void ThroughCap(KeyRun run) {
    for (int64_t place = run.begin * width_; place < run.end * width_; place += kLanes) {
      StoreSome(hn::Mul(LoadSome(score_gradients_ + place), LoadSome(slopes_ + place)),
                score_gradients_ + place);
    }
  }

  HWY_INLINE void FinishScores(KeyRun run, int64_t lane) {
    float* const column = weights_ + lane;
    const float* const biases = Diagonals(0, lane);
    const int64_t width = width_;
    const Floats scale = Splat(s_.scale);
    const bool biased = s_.bias.table != nullptr, causal = s_.causal;
    const int32_t* const flags = s_.bidirectional;
    // Each query sees the keys up to this one.
    const Ints own_key = hn::Iota(kInt, static_cast<int32_t>(lane - first_distance_));
    Ints last_flagged_key = own_key;
    if (flags != nullptr) {
      const auto flagged = hn::Gt(LoadSome(flags + first_ + lane, count_ - lane), hn::Zero(kInt));
      last_flagged_key = hn::IfThenElse(flagged, hn::Set(kInt, INT32_MAX), own_key);
    }

    Floats largest = LoadSome(largest_ + lane);
    for (int64_t key = run.begin; key < run.end; ++key) {
      Floats score = hn::Mul(LoadSome(column + key * width), scale);
      if (biased) score = hn::Add(score, LoadSome(biases - key));
      if (causal) {
        const Ints last = flags != nullptr && flags[key] > 0 ? last_flagged_key : own_key;
        const auto hidden = hn::Lt(last, hn::Set(kInt, static_cast<int32_t>(key)));
        score = hn::IfThenElse(hn::RebindMask(kFloat, hidden), Splat(-INFINITY), score);
      }
      largest = hn::Max(largest, score);
      StoreSome(score, column + key * width);
    }
    StoreSome(largest, largest_ + lane);
  }

  HWY_INLINE void AddToTotals(KeyRun run, int64_t lane) {
    float* const column = weights_ + lane;
    const int64_t width = width_;
    const Floats largest = LoadSome(largest_ + lane);
    Floats total = LoadSome(totals_ + lane);
    for (int64_t key = run.begin; key < run.end; ++key) {
      const Floats weight = BoundedExp(hn::Sub(LoadSome(column + key * width), largest));
      total = hn::Add(total, weight);
      StoreSome(weight, column + key * width);
    }
    StoreSome(total, totals_ + lane);
  }

  HWY_INLINE Floats Share(int64_t lane) const {
    return hn::Div(Splat(1), LoadSome(totals_ + lane));
  }

  template <bool kDropout>
  HWY_INLINE void Normalize(KeyRun run, int64_t lane) {
    float* const column = weights_ + lane;
    const int64_t width = width_;
    const Floats share = Share(lane);
    const Bits head_keys = kDropout ? HeadKeys(lane) : hn::Zero(kBits);
    for (int64_t key = run.begin; key < run.end; ++key) {
      Floats weight = hn::Mul(LoadSome(column + key * width), share);
      if constexpr (kDropout) weight = hn::Mul(weight, DropoutFactors(head_keys, key));
      StoreSome(weight, column + key * width);
    }
  }

  // Normalizes the weights, and sums their products with their gradients.
  template <bool kDropout>
  HWY_INLINE void AddToExpected(KeyRun run, int64_t lane) {
    float* const weights = weights_ + lane;
    float* const gradients = score_gradients_ + lane;
    const int64_t width = width_;
    const Floats share = Share(lane);
    const Bits head_keys = kDropout ? HeadKeys(lane) : hn::Zero(kBits);
    Floats expected = LoadSome(expected_ + lane);
    for (int64_t key = run.begin; key < run.end; ++key) {
      const Floats weight = hn::Mul(LoadSome(weights + key * width), share);
      Floats gradient = LoadSome(gradients + key * width), marked = weight;
      if constexpr (kDropout) {
        // The mask is drawn once: the sign of a weight carries it to the next pass.
        const Floats factors = DropoutFactors(head_keys, key);
        gradient = hn::Mul(gradient, factors);
        StoreSome(gradient, gradients + key * width);
        marked = hn::IfThenElse(hn::Eq(factors, hn::Zero(kFloat)), hn::Neg(weight), weight);
      }
      StoreSome(marked, weights + key * width);
      expected = hn::MulAdd(weight, gradient, expected);
    }
    StoreSome(expected, expected_ + lane);
  }

  // Turns the gradients of the dropped weights into those of the raw scores, and drops the weights.
  // It goes key by key because neighbouring keys' diagonals overlap, and a load that overlaps a
  // recent store has to wait for it.
  template <bool kDropout>
  HWY_INLINE void SoftmaxBackward(KeyRun run, bool for_bias) {
    const int64_t width = width_;
    const Floats scale = Splat(s_.scale), kept_scale = Splat(s_.mask.kept_scale);
    for (int64_t key = run.begin; key < run.end; ++key) {
      float* const weights = weights_ + key * width;
      float* const gradients = score_gradients_ + key * width;
      float* const biases = Diagonals(key, 0);
      for (int64_t lane = 0; lane < width; lane += kLanes) {
        const Floats weight = LoadSome(weights + lane);
        const Floats gradient = hn::Mul(
            hn::Abs(weight), hn::Sub(LoadSome(gradients + lane), LoadSome(expected_ + lane)));
        StoreSome(hn::Mul(gradient, scale), gradients + lane);
        if constexpr (kDropout) {
          StoreSome(hn::Mul(hn::Max(weight, hn::Zero(kFloat)), kept_scale), weights + lane);
        }
        if (for_bias) StoreSome(hn::Add(LoadSome(biases + lane), gradient), biases + lane);
      }
    }
  }

  const AttentionSegment& s_;
  const int64_t head_, first_, count_, width_;
  const int64_t stride_, query_stride_, key_offset_, query_offset_;
  const bool is_first_;           // To write the gradients of its keys.
  const int64_t first_distance_;  // From this block's first query to the segment's first key.
  const int64_t keys_;            // Those that some query here may see.
  float *const transposed_, *const weights_, *const score_gradients_, *const by_diagonal_,
                                                                          *const slopes_;
  float largest_[kQueryBlock], totals_[kQueryBlock], expected_[kQueryBlock];  // For each query.
};

// A head takes a line or two from each token, and would wait for memory at every one. So a short
// segment is first read in order, which the processor can foresee. On Zen 5 that halved the time
// for 16 tokens; prefetch instructions, for this segment or the next, gained less.
void ReadIntoCache(const AttentionSegment& segment, int64_t tokens,
                   std::initializer_list<const float*> arrays) {
  constexpr int64_t kMostFloats = 1 << 14;
  const int64_t size = tokens * segment.heads * segment.features;
  if (segment.end_head - segment.first_head < segment.heads || size > kMostFloats) return;
  for (const volatile float* array : arrays) {
    for (int64_t i = 0; i < size; i += kLineFloats) static_cast<void>(array[i]);
  }
}

template <typename Visit>
HWY_INLINE void ForEachBlock(const AttentionSegment& segment, float* scratch, const Visit& visit) {
  for (int64_t head = segment.first_head; head < segment.end_head; ++head) {
    for (int64_t member = 0; member < segment.group; ++member) {
      for (int64_t first = 0; first < segment.queries; first += kQueryBlock)
        visit(QueryBlock(segment, head, member, first, scratch));
    }
  }
}

}  // namespace

void Attend(const AttentionSegment& segment, float* scratch, float* result) {
  ReadIntoCache(segment, segment.queries * segment.group, {segment.query, result});
  ReadIntoCache(segment, segment.keys, {segment.key, segment.value});
  ForEachBlock(segment, scratch, [&](QueryBlock&& block) HWY_ATTR { block.Forward(result); });
}

void AttendBackward(const AttentionSegment& segment, float* scratch,
                    const AttentionGradients& gradients) {
  ReadIntoCache(segment, segment.queries * segment.group,
                {segment.query, gradients.result, gradients.query});
  ReadIntoCache(segment, segment.keys,
                {segment.key, segment.value, gradients.key, gradients.value});
  ForEachBlock(segment, scratch, [&](QueryBlock&& block) HWY_ATTR { block.Backward(gradients); });
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::kernels {

HWY_EXPORT(Attend);
HWY_EXPORT(AttendBackward);

int64_t AttentionScratchSize(int64_t most_keys, int64_t features, bool capped) {
  return (features + (capped ? 3 : 2) * most_keys + 1) * kQueryBlock + most_keys;
}

void Attend(const AttentionSegment& segment, float* scratch, float* result) {
  HWY_DYNAMIC_DISPATCH(Attend)(segment, scratch, result);
}

void AttendBackward(const AttentionSegment& segment, float* scratch,
                    const AttentionGradients& gradients) {
  HWY_DYNAMIC_DISPATCH(AttendBackward)(segment, scratch, gradients);
}

}  // namespace pentad::kernels
#endif
