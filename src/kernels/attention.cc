#include "kernels/attention.h"

#include "base/arithmetic.h"
#include "kernels/matmul.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {
namespace {

// One head and up to kQueryBlock queries. Scores are stored [key][query], so that the softmax
// runs down the columns with no sums across lanes.
class QueryBlock {
 public:
  QueryBlock(const AttentionSegment& segment, int64_t head, int64_t first, float* scratch)
      : s_(segment),
        head_(head),
        first_(first),
        count_(std::min(kQueryBlock, segment.queries - first)),
        width_(RoundUp(count_, kLanes)),
        stride_(segment.heads * segment.features),
        key_offset_(head * segment.features),
        query_offset_(first * stride_ + key_offset_),
        first_distance_(segment.first_key_position - segment.first_query_position - first),
        keys_(segment.causal && segment.bidirectional == nullptr
                  ? std::clamp<int64_t>(count_ - first_distance_, 0, segment.keys)
                  : segment.keys),
        transposed_(scratch),
        weights_(transposed_ + segment.features * width_),
        score_gradients_(weights_ + keys_ * width_),
        by_diagonal_(score_gradients_ + keys_ * width_) {}

  void Forward(float* result) {
    ComputeWeights();
    for (int64_t lane = 0; s_.mask.keys != nullptr && lane < width_; lane += kLanes) {
      const Bits head_keys = HeadKeys(lane);
      for (int64_t key = 0; key < keys_; ++key) {
        float* weight = weights_ + key * width_ + lane;
        StoreSome(hn::Mul(LoadSome(weight), DropoutFactors(head_keys, key)), weight);
      }
    }
    SumOverKeys(weights_, s_.value, result);
  }

  void Backward(const AttentionGradients& gradients) {
    ComputeWeights();
    DotWithKeys(s_.value, gradients.result, score_gradients_);
    if (gradients.bias != nullptr) std::fill_n(by_diagonal_, keys_ + width_, 0.0F);
    for (int64_t lane = 0; lane < width_; lane += kLanes) {
      if (s_.mask.keys != nullptr) {
        SoftmaxBackward<true>(lane, gradients.bias != nullptr);
      } else {
        SoftmaxBackward<false>(lane, gradients.bias != nullptr);
      }
    }
    for (int64_t i = 0; gradients.bias != nullptr && i < keys_ + width_; ++i) {
      gradients.bias[BiasIndex(i)] += by_diagonal_[i];
    }
    SumOverQueries(weights_, gradients.result, gradients.value);
    SumOverQueries(score_gradients_, s_.query, gradients.key);
    SumOverKeys(score_gradients_, s_.key, gradients.query);
  }

 private:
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

  // products[key][query] = per_key[key] . per_query[query].
  void DotWithKeys(const float* per_key, const float* per_query, float* products) {
    TransposePadded(per_query + query_offset_, stride_, count_, s_.features, transposed_, width_);
    kernels::MultiplyInPlace(
        {keys_, s_.features, width_, {per_key + key_offset_, stride_, 1}, products, width_},
        transposed_, width_);
  }

  void SumOverKeys(const float* factors, const float* per_key, float* per_query) const {
    kernels::MultiplyInPlace(
        {count_, keys_, s_.features, {factors, 1, width_}, per_query + query_offset_, stride_},
        per_key + key_offset_, stride_);
  }

  void SumOverQueries(const float* factors, const float* per_query, float* per_key) const {
    per_key += key_offset_;
    kernels::MultiplyInPlace({keys_,
                              count_,
                              s_.features,
                              {factors, width_, 1},
                              per_key,
                              stride_,
                              first_ > 0 ? per_key : nullptr,
                              stride_},
                             per_query + query_offset_, stride_);
    for (int64_t key = keys_; first_ == 0 && key < s_.keys; ++key) {
      std::fill_n(per_key + key * stride_, s_.features, 0.0F);
    }
  }

  void ComputeWeights() {
    DotWithKeys(s_.key, s_.query, weights_);
    for (int64_t i = 0; s_.bias.table != nullptr && i < keys_ + width_; ++i) {
      by_diagonal_[i] = s_.bias.table[BiasIndex(i)];
    }
    for (int64_t lane = 0; lane < width_; lane += kLanes) Softmax(lane);
  }

  HWY_INLINE void Softmax(int64_t lane) {
    float* const column = weights_ + lane;
    const int64_t keys = keys_, width = width_;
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

    // Finite, so that a query that sees nothing gets weights of 0.
    Floats largest = Splat(-3e38F);
    for (int64_t key = 0; key < keys; ++key) {
      Floats score = hn::Mul(LoadSome(column + key * width), scale);
      if (biased) score = hn::Add(score, LoadSome(Diagonals(key, lane)));
      if (causal) {
        const Ints last = flags != nullptr && flags[key] > 0 ? last_flagged_key : own_key;
        const auto hidden = hn::Lt(last, hn::Set(kInt, static_cast<int32_t>(key)));
        score = hn::IfThenElse(hn::RebindMask(kFloat, hidden), Splat(-INFINITY), score);
      }
      largest = hn::Max(largest, score);
      StoreSome(score, column + key * width);
    }
    Floats total = Splat(1e-30F);
    for (int64_t key = 0; key < keys; ++key) {
      const Floats weight = BoundedExp(hn::Sub(LoadSome(column + key * width), largest));
      total = hn::Add(total, weight);
      StoreSome(weight, column + key * width);
    }
    const Floats share = hn::Div(Splat(1), total);
    for (int64_t key = 0; key < keys; ++key) {
      StoreSome(hn::Mul(LoadSome(column + key * width), share), column + key * width);
    }
  }

  // Turns the gradients of the dropped weights into those of the raw scores, and drops the weights.
  template <bool kDropout>
  HWY_INLINE void SoftmaxBackward(int64_t lane, bool for_bias) {
    float* const weights = weights_ + lane;
    float* const gradients = score_gradients_ + lane;
    const int64_t keys = keys_, width = width_;
    const Floats scale = Splat(s_.scale);
    const Bits head_keys = kDropout ? HeadKeys(lane) : hn::Zero(kBits);
    const Floats kept_scale = Splat(s_.mask.kept_scale);
    Floats expected = hn::Zero(kFloat);
    for (int64_t key = 0; key < keys; ++key) {
      const Floats weight = LoadSome(weights + key * width);
      Floats gradient = LoadSome(gradients + key * width);
      if constexpr (kDropout) {
        // The mask is drawn once: the sign of a weight carries it to the second pass.
        const Floats factors = DropoutFactors(head_keys, key);
        gradient = hn::Mul(gradient, factors);
        StoreSome(gradient, gradients + key * width);
        StoreSome(hn::IfThenElse(hn::Eq(factors, hn::Zero(kFloat)), hn::Neg(weight), weight),
                  weights + key * width);
      }
      expected = hn::MulAdd(weight, gradient, expected);
    }
    for (int64_t key = 0; key < keys; ++key) {
      const Floats weight = LoadSome(weights + key * width);
      const Floats gradient =
          hn::Mul(hn::Abs(weight), hn::Sub(LoadSome(gradients + key * width), expected));
      StoreSome(hn::Mul(gradient, scale), gradients + key * width);
      if constexpr (kDropout) {
        StoreSome(hn::Mul(hn::Max(weight, hn::Zero(kFloat)), kept_scale), weights + key * width);
      }
      if (for_bias)
        StoreSome(hn::Add(LoadSome(Diagonals(key, lane)), gradient), Diagonals(key, lane));
    }
  }

  const AttentionSegment& s_;
  const int64_t head_, first_, count_, width_;
  const int64_t stride_, key_offset_, query_offset_;
  const int64_t first_distance_;  // From this block's first query to the segment's first key.
  const int64_t keys_;            // Those that some query here may see.
  float *const transposed_, *const weights_, *const score_gradients_, *const by_diagonal_;
};

// Guesses that the next segment is as long as this one, and fetches one head's share of it.
void PrefetchShare(const AttentionSegment& segment, int64_t head, const float* array,
                   int64_t tokens) {
  if (!segment.prefetch_next) return;
  const int64_t share = tokens * segment.features;
  const float* start = array + (segment.heads + head) * share;
  for (int64_t i = 0; i < share; i += 16) __builtin_prefetch(start + i, 0, 2);
}

void PrefetchInputs(const AttentionSegment& segment, int64_t head) {
  PrefetchShare(segment, head, segment.query, segment.queries);
  PrefetchShare(segment, head, segment.key, segment.keys);
  PrefetchShare(segment, head, segment.value, segment.keys);
}

}  // namespace

void Attend(const AttentionSegment& segment, float* scratch, float* result) {
  for (int64_t head = segment.first_head; head < segment.end_head; ++head) {
    PrefetchInputs(segment, head);
    PrefetchShare(segment, head, result, segment.queries);
    for (int64_t first = 0; first < segment.queries; first += kQueryBlock) {
      QueryBlock(segment, head, first, scratch).Forward(result);
    }
  }
}

void AttendBackward(const AttentionSegment& segment, float* scratch,
                    const AttentionGradients& gradients) {
  for (int64_t head = segment.first_head; head < segment.end_head; ++head) {
    PrefetchInputs(segment, head);
    PrefetchShare(segment, head, gradients.result, segment.queries);
    PrefetchShare(segment, head, gradients.query, segment.queries);
    PrefetchShare(segment, head, gradients.key, segment.keys);
    PrefetchShare(segment, head, gradients.value, segment.keys);
    for (int64_t first = 0; first < segment.queries; first += kQueryBlock) {
      QueryBlock(segment, head, first, scratch).Backward(gradients);
    }
  }
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::kernels {

HWY_EXPORT(Attend);
HWY_EXPORT(AttendBackward);

int64_t AttentionScratchSize(int64_t most_keys, int64_t features) {
  return (features + 2 * most_keys + 1) * kQueryBlock + most_keys;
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
