#pragma once

#include <utility>

#include "data/packing.h"

// Where an example's tokens lie among the elements of a batch's arrays, as [begin, end).
namespace pentad::data {

std::pair<int64_t, int64_t> SourceRange(const Batch& batch, const Placement& placement);
std::pair<int64_t, int64_t> TargetRange(const Batch& batch, const Placement& placement);

}  // namespace pentad::data
