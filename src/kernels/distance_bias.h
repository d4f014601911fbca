#pragma once

#include <algorithm>
#include <cstdint>

namespace pentad::kernels {

// A table [2 * reach + 1, heads] of biases by key position minus query position.
struct DistanceBias {
  const float* table = nullptr;  // Null for no bias.
  int64_t reach = 0;
  int64_t heads = 0;

  int64_t IndexOf(int64_t distance, int64_t head) const {
    return (std::clamp(distance, -reach, reach) + reach) * heads + head;
  }
};

}  // namespace pentad::kernels
