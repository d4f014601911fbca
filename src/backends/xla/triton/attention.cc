#include "backends/xla/triton/attention.h"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "backends/xla/triton/kernel.h"
#include "base/arithmetic.h"
#include "base/random.h"

namespace pentad::xla::triton {
namespace {

struct Blocking {
  int64_t own, other;
  int warps, stages;
};

// They compile for an H100, and have not been timed on one.
constexpr Blocking kForward = {.own = 128, .other = 64, .warps = 4, .stages = 3},
                   kQueryGradient = {.own = 64, .other = 64, .warps = 4, .stages = 3},
                   kKeyGradient = kQueryGradient;

Tile Mixed(Tile x) {
  x = (x ^ (x >> 16)) * kMixMultiplier1;
  x = (x ^ (x >> 15)) * kMixMultiplier2;
  return x ^ (x >> 16);
}

// A run of one side's tokens, in one row and for one head.
class Block {
 public:
  Block(const Shape& shape, const Tile& start, int64_t size)
      : length_(shape[1]),
        heads_(shape[2]),
        features_(shape[3]),
        head_(start.kernel->Place(1)),
        row_(start.kernel->Place(2)),
        places_(start + start.kernel->Counting(size)),
        exists_(length_ % size != 0 ? Below(places_, length_) : Tile()),
        columns_(Across(start.kernel->Counting(TileSide(features_)))) {}

  const Tile& places() const { return places_; }

  // In [batch, length].
  Tile OfTokens(const Tile& array, double otherwise = 0) const {
    return Load(array + row_ * length_ + places_, exists_, otherwise);
  }
  // In [batch, heads, length].
  Tile OfHead(const Tile& array) const { return Load(InHead(array), exists_); }
  void SetOfHead(const Tile& array, const Tile& x) const { Store(InHead(array), x, exists_); }
  // In [batch, length, heads, feature].
  Tile Features(const Tile& array) const { return Load(InFeatures(array), FeatureMask()); }
  void SetFeatures(const Tile& array, const Tile& x) const {
    Store(InFeatures(array), x, FeatureMask());
  }

 private:
  Tile InHead(const Tile& array) const {
    return array + (row_ * heads_ + head_) * length_ + places_;
  }
  Tile InFeatures(const Tile& array) const {
    return array + (row_ * (length_ * heads_) + head_) * features_ +
           (Down(places_) * (heads_ * features_) + columns_);
  }
  Tile FeatureMask() const {
    return Both(Down(exists_),
                TileSide(features_) != features_ ? Below(columns_, features_) : Tile());
  }

  int64_t length_, heads_, features_;
  Tile head_, row_, places_, exists_, columns_;
};

// A kernel whose instances each hold a block of their own side, and sweep over the blocks of the
// other side that it meets. In a matrix of scores, the own side runs down.
class Sweep {
 public:
  // What one block of the other side gives.
  struct Meeting {
    Block block;
    Tile tokens = {};
    Tile scores = {};        // In base 2, and minus infinity where the two do not meet.
    Tile dropped = {};       // Dropout's mask, or empty.
    Tile bias_offsets = {};  // Into the table, or empty.
  };

  Sweep(const char* name, const AttentionArrays& arrays, bool over_keys, const Blocking& blocking)
      : arrays_(arrays),
        over_keys_(over_keys),
        own_side_(over_keys ? arrays.queries : arrays.keys),
        other_side_(over_keys ? arrays.keys : arrays.queries),
        size_(BlockSize(own_side_, blocking.own, 64)),
        step_(BlockSize(other_side_, blocking.other, 32)),
        kernel_(name, {.grid = {CeilDiv(ShapeOf(own_side_)[1], size_), ShapeOf(own_side_)[2],
                                ShapeOf(own_side_)[0]},
                       .warps = size_ == kLargestBlock ? blocking.warps : 4,
                       .stages = blocking.stages}),
        start_(kernel_.Place(0) * size_),
        own_(ShapeOf(own_side_), start_, size_),
        tokens_(own_.Features(kernel_.Reads(own_side_.tokens))) {}

  Kernel& kernel() { return kernel_; }
  const Block& own() const { return own_; }
  Tile ZerosByToken() { return kernel_.Filled("f32", {size_}, 0); }
  Tile ZerosByFeature() { return kernel_.Filled("f32", tokens_.shape, 0); }
  Tile Dropped(const Tile& x, const Meeting& meeting) const {
    return meeting.dropped ? Where(meeting.dropped, 0, x * arrays_.dropout.kept_scale()) : x;
  }

  Tiles Run(const Tiles& state, const std::function<Tiles(const Meeting&, const Tiles&)>& meet) {
    const int64_t other_length = ShapeOf(other_side_)[1];
    const Tile first = own_.OfTokens(kernel_.Reads(own_side_.first), other_length);
    const Tile end = own_.OfTokens(kernel_.Reads(own_side_.end));
    const Tile count = Larger(end - first, 0);
    const Tile others = kernel_.Reads(other_side_.tokens);
    const Tile bias = Optional(own_side_.bias), other_bits = Optional(other_side_.dropout);
    const Tile own_bits =
        other_bits ? Down(DropoutTerm(own_.OfTokens(Optional(own_side_.dropout)), over_keys_))
                   : Tile();
    const Tile first_block = (0 - LargestAlong(0 - first, 0)) / step_;
    const Tile end_block = (LargestAlong(end, 0) + (step_ - 1)) / step_;
    return kernel_.Loop(
        first_block, end_block, 1, state, [&](const Tile& index, const Tiles& so_far) {
          Meeting meeting{.block = {ShapeOf(other_side_), index * step_, step_}};
          const Block& other = meeting.block;
          meeting.tokens = other.Features(others);
          Tile scores =
              Product(tokens_, Transposed(meeting.tokens)) * (arrays_.scale * std::numbers::log2e);
          if (bias) {
            const int64_t width = own_side_.bias.type.shape[2], reach = width / 2;
            meeting.bias_offsets =
                Down(kernel_.Place(1) * kLargestBlock + kernel_.Counting(size_)) * width +
                Across(other.places() + (reach - start_));
            scores = scores + Cast(Load(bias + meeting.bias_offsets), "f32");
          }
          meeting.scores =
              Where(Below(Across(other.places()) - Down(first), Down(count)), scores, -INFINITY);
          if (other_bits) {
            const Tile bits =
                Mixed(own_bits + Across(DropoutTerm(other.OfTokens(other_bits), !over_keys_)));
            meeting.dropped = Below(bits, arrays_.dropout.threshold());
          }
          return meet(meeting, so_far);
        });
  }

 private:
  static const Shape& ShapeOf(const AttentionSide& side) { return side.tokens.type.shape; }
  static int64_t BlockSize(const AttentionSide& side, int64_t most, int64_t most_if_wide) {
    // Wide heads take more registers and shared memory for each token.
    return std::min(
        {TileSide(ShapeOf(side)[1]), most, ShapeOf(side)[3] > 64 ? most_if_wide : most});
  }
  Tile Optional(const HloValue& array) { return array ? kernel_.Reads(array) : Tile(); }
  // FoldIn(FoldIn(key, head), position) mixes the sum of a query's term and a key's.
  Tile DropoutTerm(const Tile& x, bool of_queries) {
    return of_queries ? Mixed(x + (kernel_.Place(1) + 1) * kCounterStride)
                      : (x + 1) * kCounterStride;
  }

  const AttentionArrays& arrays_;
  const bool over_keys_;
  const AttentionSide &own_side_, &other_side_;
  const int64_t size_, step_;
  Kernel kernel_;
  const Tile start_;
  const Block own_;
  const Tile tokens_;
};

HloType ByHead(const AttentionArrays& arrays) {
  const Shape& shape = arrays.queries.tokens.type.shape;
  return {"f32", {shape[0], shape[2], shape[1]}};
}

// Gives the output, and the log2 of each softmax's denominator.
HloValues WriteForward(HloWriter& hlo, const AttentionArrays& arrays) {
  Sweep sweep("attention", arrays, true, kForward);
  Kernel& kernel = sweep.kernel();
  const Tile values = kernel.Reads(arrays.values);
  const Tiles last = sweep.Run(
      {sweep.ZerosByToken() + kLeastScore, sweep.ZerosByToken(), sweep.ZerosByFeature()},
      [&](const Sweep::Meeting& keys, const Tiles& state) -> Tiles {
        const Tile largest = Larger(state[0], LargestAlong(keys.scores, 1));
        const Tile shrink = Exp2(state[0] - largest), weights = Exp2(keys.scores - Down(largest));
        return {largest, state[1] * shrink + SumAlong(weights, 1),
                Product(Cast(sweep.Dropped(weights, keys), "bf16"), keys.block.Features(values),
                        state[2] * Down(shrink))};
      });
  const Tile total = last[1] + kLeastTotal;
  sweep.own().SetFeatures(kernel.Writes(arrays.queries.tokens.type), last[2] * Down(1 / total));
  sweep.own().SetOfHead(kernel.Writes(ByHead(arrays)), last[0] + Log2(total));
  return kernel.Call(hlo);
}

// Gives the queries' gradient; the mean, under each query's weights, of their gradients; and
// perhaps the gradient of the bias's table.
HloValues WriteQueryGradient(HloWriter& hlo, const AttentionArrays& arrays,
                             const HloValues& forward, const HloValue& output_gradient,
                             bool wants_bias) {
  Sweep sweep("attention_query_gradient", arrays, true, kQueryGradient);
  Kernel& kernel = sweep.kernel();
  const Tile result = kernel.Writes(arrays.queries.tokens.type);
  const Tile values = kernel.Reads(arrays.values);
  const Tile gradient = sweep.own().Features(kernel.Reads(output_gradient));
  const Tile log_total = sweep.own().OfHead(kernel.Reads(forward[1]));
  const Tile mean = SumAlong(
      Cast(gradient, "f32") * Cast(sweep.own().Features(kernel.Reads(forward[0])), "f32"), 1);
  sweep.own().SetOfHead(kernel.Writes(ByHead(arrays)), mean);
  const Tile table =
      wants_bias ? kernel.Updates(hlo.Zeros(arrays.queries.bias.type.With("f32"))) : Tile();
  const Tiles last =
      sweep.Run({sweep.ZerosByFeature()}, [&](const Sweep::Meeting& keys, const Tiles& state) {
        const Tile of_weights =
            sweep.Dropped(Product(gradient, Transposed(keys.block.Features(values))), keys);
        const Tile of_scores = Exp2(keys.scores - Down(log_total)) * (of_weights - Down(mean));
        if (table) AddAtomically(table + keys.bias_offsets, of_scores);
        return Tiles{Product(Cast(of_scores, "bf16"), keys.tokens, state[0])};
      });
  sweep.own().SetFeatures(result, last[0] * arrays.scale);
  return kernel.Call(hlo);
}

HloValues WriteKeyAndValueGradients(HloWriter& hlo, const AttentionArrays& arrays,
                                    const HloValue& log_totals, const HloValue& means,
                                    const HloValue& output_gradient) {
  Sweep sweep("attention_key_gradient", arrays, false, kKeyGradient);
  Kernel& kernel = sweep.kernel();
  const Tile values = sweep.own().Features(kernel.Reads(arrays.values));
  const Tile gradients = kernel.Reads(output_gradient), log_total = kernel.Reads(log_totals),
             mean = kernel.Reads(means);
  const Tiles last = sweep.Run(
      {sweep.ZerosByFeature(), sweep.ZerosByFeature()},
      [&](const Sweep::Meeting& queries, const Tiles& state) -> Tiles {
        const Tile gradient = queries.block.Features(gradients);
        const Tile weights = Exp2(queries.scores - Across(queries.block.OfHead(log_total)));
        const Tile of_values =
            Product(Cast(sweep.Dropped(weights, queries), "bf16"), gradient, state[1]);
        const Tile of_weights = sweep.Dropped(Product(values, Transposed(gradient)), queries);
        const Tile of_scores = weights * (of_weights - Across(queries.block.OfHead(mean)));
        return {Product(Cast(of_scores, "bf16"), queries.tokens, state[0]), of_values};
      });
  sweep.own().SetFeatures(kernel.Writes(arrays.keys.tokens.type), last[0] * arrays.scale);
  sweep.own().SetFeatures(kernel.Writes(arrays.values.type), last[1]);
  return kernel.Call(hlo);
}

// Read with rows one element longer, a matrix has its diagonals as columns.
HloValue SumsOfDiagonals(HloWriter& hlo, const HloValue& table) {
  const int64_t heads = table.type.shape[0], rows = table.type.shape[1],
                width = table.type.shape[2];
  const HloValue padded = hlo.Pad(hlo.Reshape(table, {heads, rows * width}), 1, rows);
  const HloValue sums = hlo.Sum(hlo.Reshape(padded, {heads, rows, width + 1}), 1);
  return hlo.Op(
      "slice", {sums}, {"f32", {heads, width}},
      fmt::format("start_indices = {}, limit_indices = {}, strides = {}", ArrayAttribute({0, 0}),
                  ArrayAttribute({heads, width}), ArrayAttribute({1, 1})));
}

}  // namespace

int64_t BiasReach(int64_t length) { return RoundUp(length, kLargestBlock); }

HloValue WriteAttention(HloWriter& hlo, const AttentionArrays& arrays) {
  return WriteForward(hlo, arrays)[0];
}

HloValues WriteAttentionGradients(HloWriter& hlo, const AttentionArrays& arrays,
                                  const HloValue& output_gradient, bool wants_bias) {
  // This is the forward pass's own call again, which the writer shares.
  const HloValues forward = WriteForward(hlo, arrays);
  const HloValues of_queries =
      WriteQueryGradient(hlo, arrays, forward, output_gradient, wants_bias);
  HloValues gradients =
      WriteKeyAndValueGradients(hlo, arrays, forward[1], of_queries[1], output_gradient);
  gradients.insert(gradients.begin(), of_queries[0]);
  if (wants_bias) gradients.push_back(SumsOfDiagonals(hlo, of_queries[2]));
  return gradients;
}

}  // namespace pentad::xla::triton
