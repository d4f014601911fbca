#include "kernels/projection_loss.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "kernels/bf16_matmul.h"
#include "kernels/elementwise.h"
#include "kernels/large_matmul.h"
#include "kernels/logit_block.h"
#include "kernels/reduce.h"

namespace pentad::kernels {
namespace {

// On Ice Lake with 8,000 words, chunks of 384 tokens and more were about 10% slower.
constexpr int64_t kChunkTokens = 192;
// A wide model's weights do not stay in cache, and each chunk reads them again.
constexpr int64_t kWideChunkTokens = 320, kWideModel = 256;
// A block of logits stays in the second-level cache from its product to its exponentials.
constexpr int64_t kBlockWords = 24 * kRowMultiple;
// A task prefetches the weights of its next block.
constexpr int64_t kBlocksPerTask = 4;
constexpr int64_t kTokenMultiple = 16;

// Where each array lies in the scratch memory, in floats.
struct LossLayout {
  LossLayout(int64_t most_tokens, int64_t width, int64_t words, int threads, bool bf16)
      : blocks(CeilDiv(words, kBlockWords)),
        lanes(std::min<int64_t>(threads, blocks)),
        chunk(width > kWideModel ? kWideChunkTokens : kChunkTokens),
        // The extra line keeps a column of logits out of a single cache set.
        stride(RoundUp(std::min(most_tokens, chunk), kTokenMultiple) + kTokenMultiple),
        word_stride(RoundUp(width, 16) + 16) {
    const auto take = [&](int64_t floats) {
      return std::exchange(size, RoundUp(size + floats, 16));
    };
    logits = take(words * stride);
    statistics = take(3 * blocks * stride);
    per_token = take(4 * stride);
    packed_columns = take(PackedSize(width, stride));
    packed_rows = take(PackedSize(stride, width));
    block_weights = take(threads * kBlockWords * word_stride);
    x_gradients = take(lanes * stride * width);
    pairs_size =
        bf16 ? std::max(kBf16ScratchSize,
                        RoundUp(std::max(stride, kBlockWords) * std::max(stride, width), 16))
             : 0;
    pairs = take(threads * pairs_size);
  }

  int64_t blocks, lanes, chunk, stride, word_stride;
  int64_t logits, statistics, per_token, packed_columns, packed_rows, block_weights, x_gradients;
  int64_t pairs, pairs_size;  // For each thread.
  int64_t size = 0;
};

// Threads share out the vocabulary, so each part of the weights' gradient has one writer.
class LossChunk {
 public:
  LossChunk(const LossProblem& problem, const LossResults& results, const LossLayout& layout,
            float* scratch, int64_t first)
      : problem_(problem),
        results_(results),
        layout_(layout),
        scratch_(scratch),
        first_(first),
        tokens_(std::min(layout.chunk, problem.tokens - first)),
        x_{problem.x + first * problem.width, problem.width, 1},
        labels_(problem.labels + first),
        label_logits_(scratch + layout.per_token),
        factors_(label_logits_ + layout.stride),
        offsets_(factors_ + layout.stride),
        log_sums_(offsets_ + layout.stride) {}

  void Run(ThreadPool& pool) {
    const bool backward = results_.loss_gradients != nullptr;
    std::fill_n(label_logits_, 4 * layout_.stride, 0.0F);
    pool.ParallelFor(backward ? 2 : 1, [&](int64_t task, int thread) {
      float* const rows = scratch_ + layout_.packed_rows;
      if (task == 0) {
        PackX(x_.Transposed(), problem_.width, tokens_, scratch_ + layout_.packed_columns, thread);
      } else if (StoredByWord()) {
        PackX(x_, tokens_, problem_.width, rows, thread);
      } else {
        CopyMatrix(x_.Transposed(), problem_.width, tokens_, rows, layout_.stride);
      }
    });
    pool.ParallelFor(CeilDiv(layout_.blocks, kBlocksPerTask), [&](int64_t task, int thread) {
      const int64_t end = std::min((task + 1) * kBlocksPerTask, layout_.blocks);
      for (int64_t block = task * kBlocksPerTask; block < end; ++block) Project(block, thread);
    });
    pool.ParallelFor(CeilDiv(tokens_, kTokenMultiple),
                     [&](int64_t group, int) { FinishLosses(group * kTokenMultiple); });
    if (!backward) return;

    // A lane takes fixed blocks, so that the sum for x's gradient has a fixed order.
    pool.ParallelFor(layout_.lanes, [&](int64_t lane, int thread) {
      const int64_t begin = lane * layout_.blocks / layout_.lanes;
      const int64_t end = (lane + 1) * layout_.blocks / layout_.lanes;
      for (int64_t block = begin; block < end; ++block)
        Backpropagate(block, thread, lane, block > begin);
    });
    for (int64_t lane = 1; lane < layout_.lanes; ++lane) {
      AddRows(XGradient(lane), 1, tokens_ * problem_.width, XGradient(0));
    }
  }

 private:
  float* PairsOf(int thread) const {
    return scratch_ + layout_.pairs + thread * layout_.pairs_size;
  }

  // These three work in the problem's precision.
  void PackX(MatrixView x, int64_t depth, int64_t columns, float* packed, int thread) const {
    problem_.bf16 ? PackInPairs(x, depth, columns, packed, PairsOf(thread))
                  : Pack(x, depth, columns, packed);
  }
  void MultiplyByX(const Product& product, MatrixView x, const float* packed, int thread) const {
    if (problem_.bf16 && PrefersOneDnnInBf16()) return MultiplyOnce(product, x, thread);
    MultiplyPacked(problem_.bf16 ? InPairs(product, PairsOf(thread)) : product, packed);
  }
  void MultiplyOnce(const Product& product, MatrixView right, int thread) const {
    problem_.bf16 ? MultiplyInBf16(product, right, PairsOf(thread)) : Multiply(product, right);
  }

  LogitBlock Logits(int64_t block) const {
    return {scratch_ + layout_.logits + block * kBlockWords * layout_.stride,
            std::min(kBlockWords, problem_.words - block * kBlockWords),
            RoundUp(tokens_, kTokenMultiple), layout_.stride};
  }

  BlockStatistics Statistics(int64_t block) const {
    float* start = scratch_ + layout_.statistics + 3 * block * layout_.stride;
    return {start, start + layout_.stride, start + 2 * layout_.stride};
  }

  float* XGradient(int64_t lane) const {
    return lane == 0 ? results_.x_gradient + first_ * problem_.width
                     : scratch_ + layout_.x_gradients + lane * layout_.stride * problem_.width;
  }

  // The slope of the cap needs the logits, so their exponentials are then computed twice.
  bool IsCapped() const { return problem_.cap > 0; }
  bool StoredByWord() const { return problem_.weights.row_stride == problem_.width; }

  // A block's part of the weights or of their gradient, if it is contiguous.
  Upcoming RowsOf(const float* matrix, int64_t block) const {
    if (matrix == nullptr || !StoredByWord() || block >= layout_.blocks) return {};
    return {matrix + block * kBlockWords * problem_.width, Logits(block).words * problem_.width};
  }

  // Calls visit(token, its label's logit) for the labels that fall in a block.
  template <typename Visit>
  void ForEachLabel(int64_t block, const Visit& visit) const {
    const LogitBlock logits = Logits(block);
    for (int64_t token = 0; token < tokens_; ++token) {
      const auto word = static_cast<uint64_t>(labels_[token] - block * kBlockWords);
      if (word < static_cast<uint64_t>(logits.words)) {
        visit(token, logits.logits[word * logits.stride + token]);
      }
    }
  }

  // A block's weights, word by word. Read in place, those stored the other way round would take a
  // line and a page for each step of depth.
  MatrixView WeightsOf(int64_t block, int thread) const {
    const MatrixView stored = problem_.weights.From(block * kBlockWords, 0);
    if (StoredByWord()) return stored;
    float* const copy =
        scratch_ + layout_.block_weights + thread * kBlockWords * layout_.word_stride;
    CopyMatrix(stored, Logits(block).words, problem_.width, copy, layout_.word_stride);
    return {copy, layout_.word_stride, 1};
  }

  void Project(int64_t block, int thread) {
    const LogitBlock logits = Logits(block);
    MultiplyByX({logits.words, problem_.width, tokens_, WeightsOf(block, thread), logits.logits,
                 logits.stride, nullptr, 0, RowsOf(problem_.weights.data, block + 1)},
                x_.Transposed(), scratch_ + layout_.packed_columns, thread);
    if (problem_.bias != nullptr || IsCapped())
      AdjustBlock(logits, problem_.bias != nullptr ? problem_.bias + block * kBlockWords : nullptr,
                  problem_.cap);
    for (int64_t word = 0; word < logits.words; ++word) {
      float* row = logits.logits + word * logits.stride;
      std::fill(row + tokens_, row + logits.tokens, 0.0F);
    }
    ForEachLabel(block, [&](int64_t token, float logit) { label_logits_[token] = logit; });
    ExponentiateBlock(logits, Statistics(block), IsCapped());
  }

  // Joins the blocks' statistics for a group of tokens. Each block's `largest` becomes the factor
  // that turns its exponentials into gradients.
  void FinishLosses(int64_t begin) {
    float largest[kTokenMultiple], exp_sum[kTokenMultiple] = {}, logit_sum[kTokenMultiple] = {};
    std::fill_n(largest, kTokenMultiple, -INFINITY);
    for (int64_t block = 0; block < layout_.blocks; ++block) {
      const float* own = Statistics(block).largest + begin;
      for (int64_t i = 0; i < kTokenMultiple; ++i) largest[i] = std::max(largest[i], own[i]);
    }
    for (int64_t block = 0; block < layout_.blocks; ++block) {
      const BlockStatistics statistics = Statistics(block);
      float* share = statistics.largest + begin;
      Combine(Arithmetic::kSubtract, share, largest, kTokenMultiple, share);
      Exponentiate(share, kTokenMultiple, share);
      for (int64_t i = 0; i < kTokenMultiple; ++i) {
        exp_sum[i] += share[i] * statistics.exp_sum[begin + i];
        logit_sum[i] += statistics.logit_sum[begin + i];
      }
    }
    const float smoothing = problem_.label_smoothing;
    const float each_word = smoothing / static_cast<float>(problem_.words);
    for (int64_t token = begin; token < std::min(begin + kTokenMultiple, tokens_); ++token) {
      const int64_t i = token - begin;
      const float log_z = largest[i] + std::log(exp_sum[i]);
      results_.losses[first_ + token] = log_z - (1 - smoothing) * label_logits_[token] -
                                        each_word * logit_sum[i] + problem_.z_loss * log_z * log_z;
      if (results_.loss_gradients == nullptr) continue;
      const float gradient = results_.loss_gradients[first_ + token];
      factors_[token] =
          gradient * (1 + 2 * problem_.z_loss * log_z) / (IsCapped() ? 1 : exp_sum[i]);
      log_sums_[token] = log_z;
      offsets_[token] = gradient * each_word;
    }
  }

  void Backpropagate(int64_t block, int thread, int64_t lane, bool lane_has_sum) {
    const LogitBlock logits = Logits(block);
    if (IsCapped()) {
      CappedGradients(logits, log_sums_, factors_, offsets_, problem_.cap);
    } else {
      float* factors = Statistics(block).largest;
      Combine(Arithmetic::kMultiply, factors, factors_, logits.tokens, factors);
      RescaleBlock(logits, factors, offsets_);
    }
    ForEachLabel(block, [&](int64_t token, float& gradient) {
      const float share = IsCapped() ? label_logits_[token] / problem_.cap : 0;
      gradient -= results_.loss_gradients[first_ + token] * (1 - problem_.label_smoothing) *
                  (1 - share * share);
    });

    const int64_t width = problem_.width;
    const MatrixView gradients{logits.logits, logits.stride, 1};
    const MatrixView weights = problem_.weights.From(block * kBlockWords, 0);
    float* weights_gradient = results_.weights_gradient;
    if (weights_gradient != nullptr) weights_gradient += weights.data - problem_.weights.data;

    float* x_gradient = XGradient(lane);
    MultiplyOnce(
        {tokens_, logits.words, width, gradients.Transposed(), x_gradient, width,
         lane_has_sum ? x_gradient : nullptr, width, RowsOf(results_.weights_gradient, block)},
        WeightsOf(block, thread), thread);
    if (weights_gradient == nullptr) return;

    const float* so_far = first_ > 0 ? weights_gradient : nullptr;
    const Upcoming next_logits{logits.logits + logits.words * logits.stride,
                               block + 1 < layout_.blocks ? kBlockWords * logits.stride : 0};
    if (StoredByWord()) {
      MultiplyByX({logits.words, tokens_, width, gradients, weights_gradient, width, so_far, width,
                   next_logits},
                  x_, scratch_ + layout_.packed_rows, thread);
    } else {
      MultiplyOnce({width,
                    tokens_,
                    logits.words,
                    {scratch_ + layout_.packed_rows, layout_.stride, 1},
                    weights_gradient,
                    problem_.words,
                    so_far,
                    problem_.words,
                    next_logits},
                   gradients.Transposed(), thread);
    }
  }

  const LossProblem& problem_;
  const LossResults& results_;
  const LossLayout& layout_;
  float* const scratch_;
  const int64_t first_, tokens_;
  const MatrixView x_;
  const int32_t* const labels_;
  float *const label_logits_, *const factors_, *const offsets_, *const log_sums_;
};

}  // namespace

int64_t LossScratchSize(int64_t most_tokens, int64_t width, int64_t words, int threads, bool bf16) {
  return LossLayout(most_tokens, width, words, threads, bf16).size;
}

void ComputeProjectionLoss(const LossProblem& problem, const LossResults& results, float* scratch,
                           ThreadPool& pool) {
  if (problem.tokens == 0 && results.weights_gradient != nullptr) {
    std::fill_n(results.weights_gradient, problem.words * problem.width, 0.0F);
  }
  const LossLayout layout(problem.tokens, problem.width, problem.words, pool.size(), problem.bf16);
  for (int64_t first = 0; first < problem.tokens; first += layout.chunk) {
    LossChunk(problem, results, layout, scratch, first).Run(pool);
  }
}

}  // namespace pentad::kernels
