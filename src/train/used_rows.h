#pragma once

#include <set>

#include "models/model.h"

namespace pentad::train {

// A table that is only looked up gets a gradient of zero in every row that the data never uses. For
// such tables, gradients and the optimiser's state are kept for the used rows alone.
class UsedRows {
 public:
  UsedRows() = default;
  // `ids` rise. A table counts only if that leaves out most of it.
  UsedRows(const models::Model& model, std::vector<int32_t> ids);

  // Whether knowing the ids could save anything for this model.
  static bool CouldServe(const models::Model& model);

  bool Covers(const std::string& table) const { return tables_.contains(table); }
  Value Ids(const Value& neighbour) const;
  // Throws if a batch has any other id, whose gradient would be lost.
  void RequireOnlyUsed(const TensorMap& features) const;

  // Each takes something of a whole table's shape, and gives its used rows.
  Type Narrowed(Type whole) const;
  Value NarrowedGradient(const Value& whole) const;
  Tensor Narrowed(const Tensor& whole) const;
  // The other rows are zeros.
  Tensor Widened(const Tensor& used, const Shape& whole) const;

 private:
  std::vector<int32_t> ids_;
  std::set<std::string> tables_;
};

}  // namespace pentad::train
