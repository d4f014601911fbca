#include "backends/cpu/packing.h"

#include <algorithm>
#include <vector>

#include "base/arithmetic.h"
#include "kernels/bf16_matmul.h"
#include "kernels/narrow_weights.h"
#include "kernels/quantized_matmul.h"

namespace pentad::cpu {
namespace {

constexpr int64_t kColumnsPerPackTask = 2 * kernels::kColumnMultiple;

bool IsInPairs(const Packing& packing) { return packing.operands == kernels::Operands::kBf16Pairs; }

// For a multiple of kernels::kColumnMultiple.
int64_t SizeOfColumns(const Packing& packing, int64_t columns) {
  if (packing.quantized) return columns * kernels::QuantizedColumnSize(packing.depth);
  if (IsInPairs(packing)) return columns * kernels::PairCount(packing.depth);
  return columns * packing.depth / (AreNarrow(packing.operands) ? 2 : 1);
}

int64_t ColumnsOfTask(const Packing& packing, int64_t task) {
  return std::min(kColumnsPerPackTask, packing.columns - task * kColumnsPerPackTask);
}

// `own` has the task's columns alone.
void PackColumns(const Packing& packing, int64_t task, kernels::MatrixView own, float* packed,
                 float* scratch) {
  const int64_t depth = packing.depth, columns = ColumnsOfTask(packing, task);
  packed += SizeOfColumns(packing, task * kColumnsPerPackTask);
  if (packing.quantized) return kernels::QuantizeWeights(own, depth, columns, packed);
  if (IsInPairs(packing)) return kernels::PackInPairs(own, depth, columns, packed, scratch);
  if (!AreNarrow(packing.operands)) return kernels::Pack(own, depth, columns, packed);
  kernels::Pack(own, depth, columns, scratch);
  kernels::Narrow(scratch, kernels::PackedSize(depth, columns), packing.operands, packed);
}

}  // namespace

int64_t PackedSize(const Packing& packing) {
  return SizeOfColumns(packing, RoundUp(packing.columns, kernels::kColumnMultiple));
}

int64_t PackTaskCount(const Packing& packing) {
  return CeilDiv(packing.columns, kColumnsPerPackTask);
}

int64_t PackScratchSize(const Packing& packing) {
  return packing.operands == kernels::Operands::kFloats ? 0 : kColumnsPerPackTask * packing.depth;
}

void RunPackTask(const Packing& packing, int64_t task, const float* stored, float* packed,
                 float* scratch) {
  const kernels::MatrixView view = packing.transposed
                                       ? kernels::MatrixView{stored, 1, packing.depth}
                                       : kernels::MatrixView{stored, packing.columns, 1};
  PackColumns(packing, task, view.From(0, task * kColumnsPerPackTask), packed, scratch);
}

void Pack(const Packing& packing, const float* stored, float* packed) {
  std::vector<float> scratch(PackScratchSize(packing));
  for (int64_t task = 0; task < PackTaskCount(packing); ++task)
    RunPackTask(packing, task, stored, packed, scratch.data());
}

void Pack(const Packing& packing, const float* stored, float* packed, ThreadPool& pool) {
  const int64_t size = PackScratchSize(packing);
  std::vector<float> scratch(pool.size() * size);
  pool.ParallelFor(PackTaskCount(packing), [&](int64_t task, int thread) {
    RunPackTask(packing, task, stored, packed, scratch.data() + thread * size);
  });
}

void Repack(const Packing& from, const float* source, const Packing& to, float* packed,
            ThreadPool& pool) {
  const int64_t depth = to.depth, unpacked = kColumnsPerPackTask * depth,
                size = unpacked + PackScratchSize(to);
  std::vector<float> scratch(pool.size() * size);
  pool.ParallelFor(PackTaskCount(to), [&](int64_t task, int thread) {
    float* const columns = scratch.data() + thread * size;
    for (int64_t i = 0; i < ColumnsOfTask(to, task); ++i)
      UnpackColumn(from, source, task * kColumnsPerPackTask + i, columns + i * depth);
    PackColumns(to, task, {columns, 1, depth}, packed, columns + unpacked);
  });
}

void UnpackColumn(const Packing& packing, const float* packed, int64_t column, float* elements) {
  packing.quantized
      ? kernels::DequantizeColumn(packed, packing.depth, column, elements)
      : kernels::UnpackColumn(packed, packing.operands, packing.depth, column, elements);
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
  if (packing.quantized) return kernels::BlockCount(packing.depth) * kBlockSize;
  return IsInPairs(packing) ? kernels::PairCount(packing.depth) : packing.depth;
}

bool RoundsLeft(const Packing& packing) { return packing.quantized || IsInPairs(packing); }

void RoundLeft(const Packing& packing, const float* x, int64_t rows, float* rounded) {
  if (packing.quantized)
    return kernels::QuantizeRows(x, rows, packing.depth,
                                 reinterpret_cast<kernels::QuantizedBlock*>(rounded));
  kernels::PairUp({x, packing.depth, 1}, rows, packing.depth, rounded);
}

void MultiplyByPacked(kernels::Product product, const Packing& packing, const float* packed,
                      int64_t first_column) {
  const float* const right = packed + SizeOfColumns(packing, first_column);
  product.operands = packing.operands;
  if (IsInPairs(packing)) product.depth = product.left.row_stride = LeftRowSize(packing);
  if (!packing.quantized) return kernels::MultiplyPacked(product, right);
  kernels::MultiplyQuantized(
      product, reinterpret_cast<const kernels::QuantizedBlock*>(product.left.data), right);
}

}  // namespace pentad::cpu
