#include "kernels/quantize.h"

#include <cstring>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantize.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {
namespace {

constexpr float kLargestLevel = 127;
// Rounding adds at most sqrt(32) / 2 to the norm of half a block, and 199.83 * 163.83 < 2^15.
// Weights take the larger share, since their scale must suit all the blocks of a column.
constexpr float kWeightNorm = 197, kActivationNorm = 161;
// Its inverse is finite.
constexpr float kLeastScale = 1e-30F;

HWY_INLINE Ints WordsOf(const Ints (&levels)[4]) {
  const Ints byte = hn::Set(kInt, 0xFF);
  return hn::Or(hn::Or(hn::And(levels[0], byte), hn::ShiftLeft<8>(hn::And(levels[1], byte))),
                hn::Or(hn::ShiftLeft<16>(hn::And(levels[2], byte)), hn::ShiftLeft<24>(levels[3])));
}

HWY_INLINE void QuantizeBlock(const float* x, QuantizedBlock& block) {
  Floats peak = hn::Zero(kFloat), squares[2] = {peak, peak};
  for (int64_t half = 0; half < 2; ++half) {
    for (int64_t i = 0; i < kWordsInBlock; i += kLanes) {
      const Floats a = LoadSome(x + 2 * half * kWordsInBlock + i);
      const Floats b = LoadSome(x + (2 * half + 1) * kWordsInBlock + i);
      squares[half] = hn::MulAdd(a, a, hn::MulAdd(b, b, squares[half]));
      // AVX2 saturates the sum of a pair's products, so the pair's own sum must be a level too.
      peak = hn::Max(hn::Max(peak, hn::Abs(hn::Add(a, b))), hn::Max(hn::Abs(a), hn::Abs(b)));
    }
  }
  const float first = SumOf(squares[0]), second = SumOf(squares[1]);
  const float scale = std::max({kLeastScale, MaxOf(peak) * (1 / kLargestLevel),
                                std::sqrt(std::max(first, second)) * (1 / kActivationNorm)});
  if (!std::isfinite(first + second)) {
    block = {};
    block.scale = NAN;  // It must reach the result.
    return;
  }
  block.scale = scale;

  const Floats inverse = Splat(1 / scale);
  Ints sums = hn::Zero(kInt);
  for (int64_t i = 0; i < kWordsInBlock; i += kLanes) {
    Ints levels[4];
    for (int64_t j = 0; j < 4; ++j) {
      levels[j] = hn::NearestInt(hn::Mul(LoadSome(x + j * kWordsInBlock + i), inverse));
    }
    hn::StoreU(WordsOf(levels), kInt, block.words + i);
    sums = hn::Add(sums, hn::Add(hn::Add(levels[0], levels[1]),
                                 hn::ShiftLeft<16>(hn::Add(levels[2], levels[3]))));
  }
  const int64_t both = hn::GetLane(hn::SumOfLanes(kInt, sums));
  const int64_t low = static_cast<int16_t>(both), high = (both - low) >> 16;
  block.correction = static_cast<int32_t>(-kWeightOffset * (low + high));
  block.half_corrections = static_cast<int32_t>((-kWeightOffset * low & 0xFFFF) |
                                                (-kWeightOffset * high & 0xFFFF) << 16);
}

// `columns` is [depth, kQuantizedPanelWidth], with zeros up to whole blocks.
void QuantizePanel(const float* columns, int64_t blocks, float* panel) {
  for (int64_t lane = 0; lane < kQuantizedPanelWidth; lane += kLanes) {
    const auto at = [&](int64_t step)
                        HWY_ATTR { return LoadSome(columns + step * kQuantizedPanelWidth + lane); };
    Floats peak = hn::Zero(kFloat), most_squares = peak, all_squares = peak;
    for (int64_t half = 0; half < 2 * blocks; ++half) {
      Floats squares = hn::Zero(kFloat);
      for (int64_t step = half * kBlockDepth / 2; step < (half + 1) * kBlockDepth / 2; ++step) {
        squares = hn::MulAdd(at(step), at(step), squares);
        peak = hn::Max(peak, hn::Abs(at(step)));
      }
      most_squares = hn::Max(most_squares, squares);
      all_squares = hn::Add(all_squares, squares);
    }
    const Floats scale = hn::Max(hn::Max(hn::Div(peak, Splat(kLargestLevel)), Splat(kLeastScale)),
                                 hn::Div(hn::Sqrt(most_squares), Splat(kWeightNorm)));
    StoreSome(hn::MulAdd(all_squares, hn::Zero(kFloat), scale), panel + lane);

    const Floats inverse = hn::Div(Splat(1), scale);
    for (int64_t word = 0; word < blocks * kWordsInBlock; ++word) {
      const int64_t step = word / kWordsInBlock * kBlockDepth + word % kWordsInBlock;
      Ints levels[4];
      for (int64_t j = 0; j < 4; ++j) {
        levels[j] = hn::Add(hn::NearestInt(hn::Mul(at(step + j * kWordsInBlock), inverse)),
                            hn::Set(kInt, kWeightOffset));
      }
      StoreSome(hn::BitCast(kFloat, WordsOf(levels)),
                panel + (1 + word) * kQuantizedPanelWidth + lane);
    }
  }
}

}  // namespace

void QuantizeRows(const float* x, int64_t rows, int64_t depth, QuantizedBlock* blocks) {
  for (int64_t row = 0; row < rows; ++row, x += depth) {
    int64_t step = 0;
    for (; step + kBlockDepth <= depth; step += kBlockDepth) QuantizeBlock(x + step, *blocks++);
    if (step == depth) continue;
    float padded[kBlockDepth] = {};
    std::copy(x + step, x + depth, padded);
    QuantizeBlock(padded, *blocks++);
  }
}

void QuantizeWeights(MatrixView right, int64_t depth, int64_t columns, float* quantized) {
  constexpr int64_t kWidth = kQuantizedPanelWidth;
  std::vector<float> padded(BlockCount(depth) * kBlockDepth * kWidth);
  for (int64_t column = 0; column < columns; column += kWidth) {
    const int64_t width = std::min(kWidth, columns - column);
    if (width < kWidth) std::fill(padded.begin(), padded.end(), 0.0F);
    CopyPadded(right.From(0, column), depth, width, padded.data(), kWidth);
    QuantizePanel(padded.data(), BlockCount(depth),
                  quantized + column * QuantizedColumnSize(depth));
  }
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::kernels {

HWY_EXPORT(QuantizeRows);
HWY_EXPORT(QuantizeWeights);

void QuantizeRows(const float* x, int64_t rows, int64_t depth, QuantizedBlock* blocks) {
  HWY_DYNAMIC_DISPATCH(QuantizeRows)(x, rows, depth, blocks);
}

void QuantizeWeights(MatrixView right, int64_t depth, int64_t columns, float* quantized) {
  HWY_DYNAMIC_DISPATCH(QuantizeWeights)(right, depth, columns, quantized);
}

namespace {

// Calls visit(step, level) for each element of a column, and returns its scale.
template <typename Visitor>
float VisitLevels(const float* quantized, int64_t depth, int64_t column, const Visitor& visit) {
  const int64_t lane = column % kQuantizedPanelWidth;
  const float* const scale = quantized + (column - lane) * QuantizedColumnSize(depth) + lane;
  for (int64_t word = 0; word < BlockCount(depth) * kWordsInBlock; ++word) {
    uint32_t bytes;
    std::memcpy(&bytes, scale + (1 + word) * kQuantizedPanelWidth, sizeof(bytes));
    for (int64_t j = 0; j < 4; ++j, bytes >>= 8) {
      const int64_t step =
          word / kWordsInBlock * kBlockDepth + j * kWordsInBlock + word % kWordsInBlock;
      if (step < depth)
        visit(step, static_cast<float>(static_cast<int32_t>(bytes & 0xFF) - kWeightOffset), j);
    }
  }
  return *scale;
}

}  // namespace

void DequantizeColumn(const float* quantized, int64_t depth, int64_t column, float* elements) {
  const float scale =
      VisitLevels(quantized, depth, column,
                  [&](int64_t step, float level, int64_t) { elements[step] = level; });
  for (int64_t step = 0; step < depth; ++step) elements[step] *= scale;
}

float MultiplyByColumn(const float* x, const float* quantized, int64_t depth, int64_t column) {
  // Each byte of a word has a sum of its own, which hides the latency of adding.
  float sums[4] = {};
  const float scale =
      VisitLevels(quantized, depth, column,
                  [&](int64_t step, float level, int64_t byte) { sums[byte] += x[step] * level; });
  return (sums[0] + sums[1] + sums[2] + sums[3]) * scale;
}

}  // namespace pentad::kernels
#endif
