#pragma once

#include "backends/cpu/program.h"

// Steps that only move elements.
namespace pentad::cpu {

Step CompactStep(const Rows& tokens, int64_t row_size, int dense, int compact);
// Padding becomes zeros.
Step ExpandStep(const Rows& tokens, int64_t row_size, int compact, int dense);

// Fills each row of `target`, which has the axes `row_dims`, from `source`, which has `source_dims`
// in each of its own rows or, if it is not read by rows, in all.
Step BroadcastStep(const Rows& rows, Access source, const Dims& source_dims, Access target,
                   const Dims& row_dims);
// The same for any two dense arrays.
Step DenseBroadcastStep(Access source, const Dims& source_dims, int target, const Dims& dims);

}  // namespace pentad::cpu
