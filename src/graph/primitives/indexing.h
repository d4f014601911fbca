#pragma once

#include "graph/graph.h"

namespace pentad {

struct GatherOp : Op {
  GatherOp() : Op(OpKind::kGather) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Gradient(const GradientRequest& request) const override;
};

enum class ScatterMode { kAdd, kReplace };

struct ScatterOp : Op {
  explicit ScatterOp(ScatterMode mode) : Op(OpKind::kScatter), mode(mode) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Gradient(const GradientRequest& request) const override;

  ScatterMode mode;
};

// The rows of `table` (its first axis) at i32 `indices`: [axes of indices, other axes of table].
// An index out of range gives zeros.
Value Gather(const Value& table, const Value& indices);

// `table` with `rows`, shaped as Gather's result, added or written at `indices`. An index out of
// range is skipped. For kReplace the indices must differ.
Value Scatter(ScatterMode mode, const Value& table, const Value& indices, const Value& rows);

}  // namespace pentad
