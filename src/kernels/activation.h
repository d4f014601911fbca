#pragma once

#include <cstdint>

#include "kernels/dropout_mask.h"

// The result may be one of the inputs.
namespace pentad::kernels {

enum class Nonlinearity { kNone, kRelu, kGeluTanh, kSilu, kGeluExact };

struct ActivationRows {
  const float* x;
  int64_t rows, width;
  DropoutMask mask;
};

// dropout(nonlinearity(x)).
void Activate(Nonlinearity nonlinearity, const ActivationRows& rows, float* result);

// For GELU and SiLU.
void SmoothBackward(Nonlinearity nonlinearity, const ActivationRows& rows,
                    const float* result_gradient, float* x_gradient);

// `result` is what Activate gave for ReLU.
void ReluBackward(const float* result, const float* result_gradient, int64_t size, float kept_scale,
                  float* x_gradient);

}  // namespace pentad::kernels
