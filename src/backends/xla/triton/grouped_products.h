#pragma once

#include "backends/xla/hlo/writer.h"

// Products in which each row of a bf16 matrix belongs to a group with weights of its own. They read
// and write the rows where they lie, so a row costs the same however many groups there are.
namespace pentad::xla::triton {

// The rows in the order of their groups, as i32. Those of no group come last.
struct RowGroups {
  HloValue groups, rows;  // [row].
  HloValue starts;        // [groups + 1]: where each begins in that order, and the last ends.
};

// `weights` is [group, a, b], whose axis `contracted` meets the columns of x. A row of no group
// gives zeros.
HloValue WriteGroupedDot(HloWriter& hlo, const HloValue& x, const HloValue& weights, int contracted,
                         const RowGroups& groups);

// f32 [group, left's column, right's column]: the sums of the rows' outer products.
HloValue WriteGroupedOuter(HloWriter& hlo, const HloValue& left, const HloValue& right,
                           const RowGroups& groups);

}  // namespace pentad::xla::triton
