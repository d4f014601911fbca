#pragma once

#include <cstdint>

// Single-threaded f32 matrix products. Each element is summed in order of depth, so a row's result
// does not depend on the other rows or on how a product is split among threads.
namespace pentad::kernels {

// One of the two strides is 1.
struct MatrixView {
  const float* data = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 1;

  MatrixView From(int64_t row, int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
  MatrixView Transposed() const { return {data, column_stride, row_stride}; }
};

// Memory that the caller will want next, to be pulled into cache behind the arithmetic.
struct Upcoming {
  const float* data = nullptr;
  int64_t size = 0;
};

enum class Operands {
  kFloats,
  // Each word of both operands holds two steps of depth, and the depth counts words. See
  // bf16_matmul.h.
  kBf16Pairs,
  // The right operand has been packed and then narrowed, with no loss. See narrow_weights.h.
  kBf16Weights,
  kF16Weights,
};

constexpr bool AreNarrow(Operands operands) { return operands >= Operands::kBf16Weights; }

// result[rows, columns] = addend + left[rows, depth] * right[depth, columns].
struct Product {
  int64_t rows = 0, depth = 0, columns = 0;
  MatrixView left;
  float* result = nullptr;
  int64_t result_stride = 0;
  // Optional, and may be the result itself. A stride of 0 adds one row to all.
  const float* addend = nullptr;
  int64_t addend_stride = 0;
  Upcoming upcoming = {};
  Operands operands = Operands::kFloats;
};

// Products run fastest on whole multiples of these, on every instruction set.
inline constexpr int64_t kRowMultiple = 6;
inline constexpr int64_t kColumnMultiple = 64;
// A product of one row waits on memory, which delivers more to several streams than to one: on
// Zen 3, 30 to 35 GB/s against 23. Prefetching them by hand lost most of that.
inline constexpr int kPanelsAtOnce = 4;

// Packing rearranges a right operand that many rows will meet. Columns from c, a multiple of
// kColumnMultiple, start at offset c * depth, so ranges of them can be packed and used apart.
int64_t PackedSize(int64_t depth, int64_t columns);
void Pack(MatrixView right, int64_t depth, int64_t columns, float* packed);
void MultiplyPacked(const Product& product, const float* packed_right);
void UnpackColumn(const float* packed, Operands form, int64_t depth, int64_t column,
                  float* elements);

// For operands that come from memory and are used once.
void Multiply(const Product& product, MatrixView right);

// For a left operand that is stored transposed, as in the gradient of weights: both operands are
// copied to `scratch` a block at a time.
inline constexpr int64_t kBandRows = 44 * kRowMultiple, kBandColumns = 1024, kMostSliceDepth = 256;
inline constexpr int64_t kBlockedScratchSize = (kBandRows + kBandColumns) * kMostSliceDepth;
void MultiplyBlocked(const Product& product, MatrixView right, float* scratch);

// Copies `from` into rows of `to`, each padded with zeros to at most a multiple of 16.
void CopyMatrix(MatrixView from, int64_t rows, int64_t columns, float* to, int64_t to_stride);

// For a small row-major right operand that is already in cache.
void MultiplyInPlace(const Product& product, const float* right, int64_t right_stride);

}  // namespace pentad::kernels
