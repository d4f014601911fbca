#pragma once

#include <cstdint>

#include "base/arithmetic.h"
#include "kernels/matmul.h"

// Products of f32 matrices whose elements are first rounded to bf16. The sums stay in f32. Without
// HasBf16DotProduct() the result is the same, and comes more slowly than in f32.
//
// Step i of the depth shares a word with step i + PairCount(depth). That needs no shuffle in either
// layout, and a matrix of such words is packed and blocked as any other is.
namespace pentad::kernels {

constexpr int64_t PairCount(int64_t depth) { return CeilDiv(depth, 2); }

// The result is [rows, PairCount(depth)], and is stored the way round that `left` is, with no gaps.
MatrixView PairUp(MatrixView left, int64_t rows, int64_t depth, float* words);

// The same product with its left operand in `words`, for a right one that is in pairs too.
Product InPairs(Product product, float* words);

// As Pack, for such a product. `scratch` is as large as the result.
void PackInPairs(MatrixView right, int64_t depth, int64_t columns, float* packed, float* scratch);

// The rows are an odd number of lines, which keeps a column out of a few cache sets.
inline constexpr int64_t kBf16Rows = 15 * 16, kBf16Columns = 512, kBf16Depth = 512;
inline constexpr int64_t kBf16ScratchSize = (kBf16Rows + 2 * kBf16Columns) * PairCount(kBf16Depth);

// For operands that are used once, and for all where PrefersOneDnnInBf16().
void MultiplyInBf16(const Product& product, MatrixView right, float* scratch);

}  // namespace pentad::kernels
