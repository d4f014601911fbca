#pragma once

#include "kernels/matmul.h"
#include "kernels/quantize.h"

namespace pentad::kernels {

// As MultiplyPacked, but `left` takes the place of the product's own. Each block's sum is exact and
// blocks are added in order, so a row's result depends on nothing but that row.
void MultiplyQuantized(const Product& product, const QuantizedBlock* left, const float* right);

}  // namespace pentad::kernels
