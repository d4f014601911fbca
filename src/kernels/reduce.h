#pragma once

#include <cstdint>

namespace pentad::kernels {

float Sum(const float* x, int64_t size);
float SumOfProducts(const float* a, const float* b, int64_t size);
// It also gives the largest element, if there is a place for that.
float LogSumExp(const float* x, int64_t size, float* largest = nullptr);

// Adds each row of x[rows, width] to total[width].
void AddRows(const float* x, int64_t rows, int64_t width, float* total);

}  // namespace pentad::kernels
