#pragma once

namespace pentad {

// Whether the processor sums products of bytes in 32 bits: AVX-512 VNNI, or Arm's dot product.
bool HasByteDotProduct();

}  // namespace pentad
