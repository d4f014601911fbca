#pragma once

#include <cstdint>

namespace pentad::kernels {

// A mask is never stored: it is drawn again from the keys, one for each row.
struct DropoutMask {
  const uint32_t* keys = nullptr;  // Null for no dropout.
  uint32_t salt = 0;
  uint32_t threshold = 0;
  float kept_scale = 1;
};

}  // namespace pentad::kernels
