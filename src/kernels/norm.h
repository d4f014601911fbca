#pragma once

#include <cstdint>

namespace pentad::kernels {

struct NormRows {
  const float* x;
  const float* scale;
  int64_t rows, width;
  bool subtract_mean;
  float epsilon;
};

// `bias` may be null.
void Normalize(const NormRows& norm, const float* bias, float* result);

// Writes x's gradient and adds to the scale's. It recomputes the rows' statistics, which is cheaper
// than fetching them.
void NormalizeBackward(const NormRows& norm, const float* result_gradient, float* x_gradient,
                       float* scale_gradient);

}  // namespace pentad::kernels
