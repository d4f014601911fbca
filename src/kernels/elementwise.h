#pragma once

#include <cstdint>

// The result may be one of the inputs.
namespace pentad::kernels {

enum class Arithmetic { kAdd, kSubtract, kMultiply, kDivide };

void Combine(Arithmetic arithmetic, const float* a, const float* b, int64_t size, float* result);
void CombineWithScalar(Arithmetic arithmetic, const float* a, float b, int64_t size, float* result);
void Exponentiate(const float* x, int64_t size, float* result);
void SquareRoot(const float* x, int64_t size, float* result);
// cap * tanh(x / cap).
void SoftCap(const float* x, int64_t size, float cap, float* result);

// For one token: turns each run of 2 * `angles` features by `turns`, its sines and then its
// cosines. A `direction` of -1 turns them back.
void Rotate(const float* x, int64_t size, const float* turns, int64_t angles, float direction,
            float* result);

}  // namespace pentad::kernels
