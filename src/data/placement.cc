#include "data/placement.h"

#include <algorithm>

#include "tensor/feature_names.h"

namespace pentad::data {
namespace {

std::pair<int64_t, int64_t> RangeIn(const Tensor& segment_ids, const Placement& placement) {
  const int64_t length = segment_ids.shape()[1];
  const int32_t* const all = segment_ids.elements<int32_t>().data();
  const int32_t* const row = all + placement.row * length;
  const int32_t* const begin = std::find(row, row + length, placement.segment);
  return {begin - all, begin - all + std::count(begin, row + length, placement.segment)};
}

}  // namespace

std::pair<int64_t, int64_t> SourceRange(const Batch& batch, const Placement& placement) {
  return RangeIn(batch.features.at(feature::kEncoderSegmentIds), placement);
}

std::pair<int64_t, int64_t> TargetRange(const Batch& batch, const Placement& placement) {
  return RangeIn(batch.features.at(feature::kDecoderSegmentIds), placement);
}

}  // namespace pentad::data
