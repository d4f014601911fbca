#pragma once

#include <cstdint>

namespace pentad::kernels {

struct AdamScalars {
  float first_rate, second_rate;  // One minus each beta.
  float epsilon, gradient_scale, step_size, second_correction, parameter_scale;
};

struct AdamArrays {
  float* parameter;
  float* first_moment;
  float* second_moment;
  const float* gradient;
  int64_t size;
};

// Updates the arrays in place.
void UpdateAdam(const AdamArrays& arrays, const AdamScalars& scalars);

}  // namespace pentad::kernels
