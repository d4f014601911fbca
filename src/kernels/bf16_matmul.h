#pragma once

#include <cstdint>

#include "kernels/matmul.h"

// Products of f32 matrices whose elements are first rounded to bf16. The sums stay in f32.
namespace pentad::kernels {

inline constexpr int64_t kBf16Rows = 48, kBf16Columns = 512, kBf16Depth = 256;
inline constexpr int64_t kBf16ScratchSize =
    (kBf16Rows + kBf16Columns) * kBf16Depth / 2 + kColumnMultiple * kBf16Depth;

// Without HasBf16DotProduct() the result is the same, and comes more slowly than in f32.
void MultiplyInBf16(const Product& product, MatrixView right, float* scratch);

}  // namespace pentad::kernels
