#include "kernels/quantized_matmul.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantized_matmul.cc"
#include <hwy/foreach_target.h>

#include "kernels/byte_products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kStripWidth = kLanes == 16 ? kColumnMultiple : kQuantizedPanelWidth;
constexpr int kStripVectors = kStripWidth / kLanes;
constexpr int kStripRows = kLanes == 1 ? 1 : kRowMultiple;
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

template <typename Products, int kRows>
HWY_NOINLINE void MultiplyStripRows(const Strip& strip) {
  constexpr int kVectors = kStripVectors;
  const int64_t blocks = strip.blocks;
  HWY_ALIGN_MAX float totals[kRows * kStripWidth] = {};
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
        if (v * kLanes % kQuantizedPanelWidth == 0) __builtin_prefetch(stored + kPrefetchDistance);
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
      float* total = totals + i * kLanes;
      StoreSome(hn::MulAdd(hn::ConvertTo(kFloat, Products::Finish(sums[i])),
                           Splat(left[i / kVectors * blocks].scale), LoadSome(total)),
                total);
    }
    // Keeps the totals in memory: held in registers, they would push out the sums.
    asm volatile("" : "+m"(totals));
  }

  for (int64_t r = 0; r < kRows; ++r) {
    ForVectors(strip.columns, [&](int64_t i, int64_t n) HWY_ATTR {
      const Floats addend = strip.addend != nullptr
                                ? LoadSome(strip.addend + r * strip.addend_stride + i, n)
                                : hn::Zero(kFloat);
      const Floats scales = LoadSome(strip.Vector(strip.right, static_cast<int>(i / kLanes)));
      StoreSome(hn::MulAdd(LoadSome(totals + r * kStripWidth + i), scales, addend),
                strip.result + r * strip.result_stride + i, n);
    });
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

}  // namespace

void MultiplyQuantized(const Product& product, const QuantizedBlock* left, const float* right) {
  const int64_t column_size = QuantizedColumnSize(product.depth);
  const bool has_dot_product = HasByteDotProduct();
  for (int64_t column = 0; column < product.columns; column += kStripWidth) {
    Strip strip{.right = right + column * column_size,
                .panel_size = kQuantizedPanelWidth * column_size,
                .blocks = BlockCount(product.depth),
                .columns = std::min(kStripWidth, product.columns - column),
                .left = left,
                .rows = product.rows,
                .result = product.result + column,
                .addend = product.addend != nullptr ? product.addend + column : nullptr,
                .result_stride = product.result_stride,
                .addend_stride = product.addend_stride};
    // NOLINTNEXTLINE(misc-redundant-expression): the two are one type on some targets only.
    has_dot_product ? MultiplyStrip<DotProducts>(strip) : MultiplyStrip<BaselineProducts>(strip);
  }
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
