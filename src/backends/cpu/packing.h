#pragma once

#include <algorithm>

#include "backends/cpu/program.h"
#include "base/arithmetic.h"
#include "kernels/matmul.h"

// Packing a right operand, as independent tasks over its columns.
namespace pentad::cpu {

inline constexpr int64_t kColumnsPerPackTask = 2 * kernels::kColumnMultiple;

inline int64_t PackTaskCount(const Packing& packing) {
  return CeilDiv(packing.columns, kColumnsPerPackTask);
}

inline void RunPackTask(const Packing& packing, int64_t task, const float* stored, float* packed) {
  const kernels::MatrixView view = packing.transposed
                                       ? kernels::MatrixView{stored, 1, packing.depth}
                                       : kernels::MatrixView{stored, packing.columns, 1};
  const int64_t column = task * kColumnsPerPackTask;
  kernels::Pack(view.From(0, column), packing.depth,
                std::min(kColumnsPerPackTask, packing.columns - column),
                packed + column * packing.depth);
}

}  // namespace pentad::cpu
