#pragma once

namespace pentad {

// Whether the processor sums products of bytes in 32 bits: AVX-512 VNNI, or Arm's dot product.
bool HasByteDotProduct();

// Likewise for products of bf16 in f32: AVX-512 BF16, or Arm's BFDOT.
bool HasBf16DotProduct();

}  // namespace pentad
