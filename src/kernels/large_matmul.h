#pragma once

#include <functional>

#include "kernels/matmul.h"

namespace pentad::kernels {

// Whether MultiplyLarge is oneDNN's. In a build without it, it is Multiply.
bool HasOneDnn();
// Whether training should use it. In bench/matmul_benchmark.cc it leads on large weights with
// AVX-512, and trails with AVX2.
bool PrefersOneDnn();

// A single-threaded product for operands too large for the cache. The order of its sums depends on
// its shape, so it is for training only.
void MultiplyLarge(const Product& product, MatrixView right);

// Whether bf16 products should be oneDNN's, which is so where they can use Intel's AMX.
bool PrefersOneDnnInBf16();
// For testing that route without AMX. It needs PrefersOneDnn(), and nothing else may use the
// kernels.
void WithOneDnnInBf16(const std::function<void()>& action);

// result[rows, columns] = left[rows, words] * right[columns, words], where each word is two bf16
// numbers and no matrix has gaps. Each new shape is compiled, so there should be few.
void MultiplyWordsByOneDnn(int64_t rows, int64_t words, int64_t columns, const float* left,
                           const float* right, float* result);

}  // namespace pentad::kernels
