#pragma once

#include <cstdint>

#include "backends/cpu/program.h"
#include "base/thread_pool.h"
#include "kernels/matmul.h"

// Matrices in the form that products read fastest, whether f32, 16 bits or int8. Sizes count 4-byte
// elements.
namespace pentad::cpu {

int64_t PackedSize(const Packing& packing);

// Packing is a set of independent tasks.
int64_t PackTaskCount(const Packing& packing);
int64_t PackScratchSize(const Packing& packing);
void RunPackTask(const Packing& packing, int64_t task, const float* stored, float* packed,
                 float* scratch);

void Pack(const Packing& packing, const float* stored, float* packed);
void Pack(const Packing& packing, const float* stored, float* packed, ThreadPool& pool);

// From another form of the same matrix.
void Repack(const Packing& from, const float* source, const Packing& to, float* packed,
            ThreadPool& pool);

void UnpackColumn(const Packing& packing, const float* packed, int64_t column, float* elements);
void Unpack(const Packing& packing, const float* packed, float* stored);

// The size of a row of the left operand, which is rounded if the matrix is.
int64_t LeftRowSize(const Packing& packing);
bool RoundsLeft(const Packing& packing);
void RoundLeft(const Packing& packing, const float* x, int64_t rows, float* rounded);
// Multiplies by the columns from `first_column`, a multiple of kernels::kColumnMultiple.
void MultiplyByPacked(kernels::Product product, const Packing& packing, const float* packed,
                      int64_t first_column = 0);

}  // namespace pentad::cpu
