#pragma once

#include <cstdint>

// The result may be one of the inputs.
namespace pentad::kernels {

enum class Arithmetic { kAdd, kSubtract, kMultiply, kDivide };

void Combine(Arithmetic arithmetic, const float* a, const float* b, int64_t size, float* result);
void CombineWithScalar(Arithmetic arithmetic, const float* a, float b, int64_t size, float* result);
void Exponentiate(const float* x, int64_t size, float* result);
void SquareRoot(const float* x, int64_t size, float* result);

}  // namespace pentad::kernels
