#pragma once

#include <cstdint>

namespace pentad::kernels {

int64_t OrthogonalizeScratchSize(int64_t rows, int64_t columns);

// See graph/composites/orthogonalize.h. Both matrices are row-major, and they do not overlap.
void Orthogonalize(const float* x, int64_t rows, int64_t columns, float* result, float* scratch);

}  // namespace pentad::kernels
