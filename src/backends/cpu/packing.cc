#include "backends/cpu/packing.h"

#include <algorithm>
#include <vector>

#include "base/arithmetic.h"
#include "kernels/quantized_matmul.h"

namespace pentad::cpu {
namespace {

constexpr int64_t kColumnsPerPackTask = 2 * kernels::kColumnMultiple;

int64_t ColumnSize(const Packing& packing) {
  return packing.quantized ? kernels::QuantizedColumnSize(packing.depth) : packing.depth;
}

}  // namespace

int64_t PackedSize(const Packing& packing) {
  return kernels::PackedSize(ColumnSize(packing), packing.columns);
}

int64_t PackTaskCount(const Packing& packing) {
  return CeilDiv(packing.columns, kColumnsPerPackTask);
}

void RunPackTask(const Packing& packing, int64_t task, const float* stored, float* packed) {
  const kernels::MatrixView view = packing.transposed
                                       ? kernels::MatrixView{stored, 1, packing.depth}
                                       : kernels::MatrixView{stored, packing.columns, 1};
  const int64_t column = task * kColumnsPerPackTask;
  (packing.quantized ? kernels::QuantizeWeights : kernels::Pack)(
      view.From(0, column), packing.depth, std::min(kColumnsPerPackTask, packing.columns - column),
      packed + column * ColumnSize(packing));
}

void Pack(const Packing& packing, const float* stored, float* packed) {
  for (int64_t task = 0; task < PackTaskCount(packing); ++task)
    RunPackTask(packing, task, stored, packed);
}

void Pack(const Packing& packing, const float* stored, float* packed, ThreadPool& pool) {
  pool.ParallelFor(PackTaskCount(packing),
                   [&](int64_t task, int) { RunPackTask(packing, task, stored, packed); });
}

void UnpackColumn(const Packing& packing, const float* packed, int64_t column, float* elements) {
  (packing.quantized ? kernels::DequantizeColumn : kernels::UnpackColumn)(packed, packing.depth,
                                                                          column, elements);
}

void Unpack(const Packing& packing, const float* packed, float* stored) {
  const int64_t column_stride = packing.transposed ? packing.depth : 1;
  const int64_t row_stride = packing.transposed ? 1 : packing.columns;
  std::vector<float> elements(packing.depth);
  for (int64_t column = 0; column < packing.columns; ++column) {
    UnpackColumn(packing, packed, column, elements.data());
    for (int64_t row = 0; row < packing.depth; ++row) {
      stored[row * row_stride + column * column_stride] = elements[row];
    }
  }
}

int64_t LeftRowSize(const Packing& packing) {
  constexpr int64_t kBlockSize = sizeof(kernels::QuantizedBlock) / sizeof(float);
  return packing.quantized ? kernels::BlockCount(packing.depth) * kBlockSize : packing.depth;
}

void MultiplyByPacked(const kernels::Product& product, const Packing& packing, const float* packed,
                      int64_t first_column) {
  const float* const right = packed + first_column * ColumnSize(packing);
  if (!packing.quantized) return kernels::MultiplyPacked(product, right);
  kernels::MultiplyQuantized(
      product, reinterpret_cast<const kernels::QuantizedBlock*>(product.left.data), right);
}

}  // namespace pentad::cpu
