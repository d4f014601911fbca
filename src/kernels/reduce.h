#pragma once

#include <cstdint>

namespace pentad::kernels {

float Sum(const float* x, int64_t size);
float SumOfProducts(const float* a, const float* b, int64_t size);
float LogSumExp(const float* x, int64_t size);

// Adds each row of x[rows, width] to total[width].
void AddRows(const float* x, int64_t rows, int64_t width, float* total);

// The `count` largest elements, best first; equal ones keep their order.
void TopK(const float* x, int64_t size, int64_t count, float* values, int32_t* indices);
// Goes on with more elements, whose indices count from `first_index`.
void UpdateTopK(const float* x, int64_t size, int64_t first_index, int64_t count, float* values,
                int32_t* indices);

}  // namespace pentad::kernels
