#pragma once

#include <cstdint>

#include "base/arithmetic.h"
#include "kernels/matmul.h"

// Operands of int8 products, in one layout for all instruction sets. Weights have a scale for each
// column, and activations one for each block of each row, so an outlier costs only its neighbours
// their precision.
//
// AVX2 has no int8 product that sums in 32 bits, and widening every 16-bit sum would leave it no
// faster than f32. So scales bound the norm of each half of a block as well as its elements. By
// Cauchy and Schwarz the sum over a half then fits in 16 bits, and is exact.
namespace pentad::kernels {

inline constexpr int64_t kBlockDepth = 64;
inline constexpr int64_t kWordsInBlock = kBlockDepth / 4;
inline constexpr int64_t kQuantizedPanelWidth = 16;
// Weights are stored unsigned, as x86's instructions want one operand.
inline constexpr int32_t kWeightOffset = 128;

// Byte j of word i is element 16 j + i, so that packing needs no shuffles.
struct QuantizedBlock {
  int32_t words[kWordsInBlock];
  float scale;
  // What cancels kWeightOffset: for the whole block, and modulo 2^16 for each half.
  int32_t correction, half_corrections;
};

constexpr int64_t BlockCount(int64_t depth) { return CeilDiv(depth, kBlockDepth); }

// A panel holds its columns' scales, and then a word of each column for each word of depth. Sizes
// count 4-byte elements.
constexpr int64_t QuantizedColumnSize(int64_t depth) {
  return 1 + BlockCount(depth) * kWordsInBlock;
}

void QuantizeRows(const float* x, int64_t rows, int64_t depth, QuantizedBlock* blocks);
// Columns from c, a multiple of kColumnMultiple, start at offset c * QuantizedColumnSize(depth).
void QuantizeWeights(MatrixView right, int64_t depth, int64_t columns, float* quantized);
void DequantizeColumn(const float* quantized, int64_t depth, int64_t column, float* elements);
// The product of one column with `x`, which is not rounded.
float MultiplyByColumn(const float* x, const float* quantized, int64_t depth, int64_t column);

}  // namespace pentad::kernels
