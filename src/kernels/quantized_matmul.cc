#include "kernels/quantized_matmul.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantized_matmul.cc"
#include <hwy/foreach_target.h>

#include "kernels/byte_products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {
namespace {

// AVX-512 has room for a block's sums and for the totals over all blocks, if a strip is two
// vectors.
constexpr bool kTotalsInRegisters = kLanes == 16;
constexpr int64_t kStripWidth = kTotalsInRegisters ? 2 * kLanes : kQuantizedPanelWidth;
constexpr int kStripVectors = kStripWidth / kLanes;
constexpr int kStripRows = kLanes == 1 ? 1 : kRowMultiple;
constexpr int64_t kRowWidth = kPanelsAtOnce * kQuantizedPanelWidth;
// In floats: far enough ahead to cover the latency of memory.
constexpr int64_t kPrefetchDistance = 1024;

// One strip of columns, and the rows that are still to meet it.
struct Strip {
  const float* right;
  int64_t panel_size, blocks, columns;
  const QuantizedBlock* left;
  int64_t rows;
  float* result;
  const float* addend;
  int64_t result_stride, addend_stride;

  const float* Vector(const float* first, int v) const {
    return first + v * kLanes / kQuantizedPanelWidth * panel_size +
           v * kLanes % kQuantizedPanelWidth;
  }
};

template <typename Products, int kRows, int kVectors = kStripVectors>
HWY_NOINLINE void MultiplyStripRows(const Strip& strip) {
  const int64_t blocks = strip.blocks;
  Floats totals[kRows * kVectors];
#pragma GCC unroll 32
  for (Floats& total : totals) total = hn::Zero(kFloat);
  const float* right = strip.right + kQuantizedPanelWidth;
  for (const QuantizedBlock* left = strip.left; left != strip.left + blocks; ++left) {
    Ints sums[kRows * kVectors];
#pragma GCC unroll 32
    for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i] = Products::Start(left[i / kVectors * blocks]);
    }
#pragma GCC unroll 1
    for (int64_t word = 0; word < kWordsInBlock; ++word, right += kQuantizedPanelWidth) {
      Ints weights[kVectors];
#pragma GCC unroll 16
      for (int v = 0; v < kVectors; ++v) {
        const float* stored = strip.Vector(right, v);
        if (kVectors == kStripVectors && v * kLanes % kQuantizedPanelWidth == 0)
          __builtin_prefetch(stored + kPrefetchDistance);
        weights[v] = Products::Weights(hn::BitCast(kInt, LoadSome(stored)));
      }
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) {
        const Ints bytes = hn::Set(kInt, left[r * blocks].words[word]);
#pragma GCC unroll 16
        for (int v = 0; v < kVectors; ++v) {
          sums[r * kVectors + v] = Products::Add(sums[r * kVectors + v], weights[v], bytes);
        }
      }
    }
#pragma GCC unroll 32
    for (int i = 0; i < kRows * kVectors; ++i) {
      totals[i] = hn::MulAdd(hn::ConvertTo(kFloat, Products::Finish(sums[i])),
                             Splat(left[i / kVectors * blocks].scale), totals[i]);
    }
    // Left to the compiler, the totals would push the sums out of the registers.
    if constexpr (!kTotalsInRegisters) asm volatile("" : "+m"(totals));
  }

  const Strip ends = strip;  // The stores might otherwise change it.
#pragma GCC unroll 16
  for (int v = 0; v < kVectors; ++v) {
    const int64_t column = v * kLanes, count = ends.columns - column;
    if (count <= 0) break;
    const Floats scales = LoadSome(ends.Vector(ends.right, v));
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      const Floats addend = ends.addend != nullptr
                                ? LoadSome(ends.addend + r * ends.addend_stride + column, count)
                                : hn::Zero(kFloat);
      StoreSome(hn::MulAdd(totals[r * kVectors + v], scales, addend),
                ends.result + r * ends.result_stride + column, count);
    }
  }
}

template <typename Products, int kRows = kStripRows>
HWY_INLINE void MultiplyStrip(Strip& strip) {
  for (; strip.rows >= kRows; strip.rows -= kRows) {
    MultiplyStripRows<Products, kRows>(strip);
    strip.left += kRows * strip.blocks;
    strip.result += kRows * strip.result_stride;
    if (strip.addend != nullptr) strip.addend += kRows * strip.addend_stride;
  }
  if constexpr (kRows > 1) MultiplyStrip<Products, kRows - 1>(strip);
}

template <typename Products>
void MultiplyStrips(const Product& product, const QuantizedBlock* left, const float* right) {
  const int64_t column_size = QuantizedColumnSize(product.depth);
  for (int64_t column = 0; column < product.columns;) {
    const bool is_row = kLanes > 1 && product.rows == 1 && column + kRowWidth <= product.columns;
    Strip strip{.right = right + column * column_size,
                .panel_size = kQuantizedPanelWidth * column_size,
                .blocks = BlockCount(product.depth),
                .columns = is_row ? kRowWidth : std::min(kStripWidth, product.columns - column),
                .left = left,
                .rows = product.rows,
                .result = product.result + column,
                .addend = product.addend != nullptr ? product.addend + column : nullptr,
                .result_stride = product.result_stride,
                .addend_stride = product.addend_stride};
    column += strip.columns;
    is_row ? MultiplyStripRows<Products, 1, kRowWidth / kLanes>(strip)
           : MultiplyStrip<Products>(strip);
  }
}

}  // namespace

void MultiplyQuantized(const Product& product, const QuantizedBlock* left, const float* right) {
  if (HasByteDotProduct()) return MultiplyStrips<DotProducts>(product, left, right);
  MultiplyStrips<BaselineProducts>(product, left, right);
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::kernels {

HWY_EXPORT(MultiplyQuantized);

void MultiplyQuantized(const Product& product, const QuantizedBlock* left, const float* right) {
  HWY_DYNAMIC_DISPATCH(MultiplyQuantized)(product, left, right);
}

}  // namespace pentad::kernels
#endif
