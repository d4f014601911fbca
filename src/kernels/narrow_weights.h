#pragma once

#include "kernels/matmul.h"

// Many published models were trained in bf16 or f16 and only stored in f32. Kept in 16 bits, their
// weights give the same products, bit for bit, from half the memory.
namespace pentad::kernels {

// The narrow form that holds every element exactly, or kFloats if there is none.
Operands NarrowestForm(const float* elements, int64_t size);

// Writes `size` packed elements, which are whole panels, in half the words.
void Narrow(const float* packed, int64_t size, Operands form, float* words);

}  // namespace pentad::kernels
