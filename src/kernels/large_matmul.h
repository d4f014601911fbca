#pragma once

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

}  // namespace pentad::kernels
