#include "nn/positions.h"

#include <algorithm>
#include <cmath>

#include "graph/axes.h"
#include "graph/primitives.h"

namespace pentad::nn {

Value Sinusoids::operator()(const Value& positions, int64_t limit, const Dim& features,
                            DType dtype) const {
  const int64_t size = features.size, sines = (size + 1) / 2;
  std::vector<double> table(limit * size);
  for (int64_t feature = 0; feature < size; ++feature) {
    const bool is_sine = interleaved ? feature % 2 == 0 : feature < sines;
    const int64_t index = interleaved ? feature / 2 : feature % sines;
    const double frequency =
        std::pow(base, -2 * static_cast<double>(index) /
                           static_cast<double>(std::max<int64_t>(size - 2 * short_by, 1)));
    for (int64_t position = 0; position < limit; ++position) {
      const double angle = static_cast<double>(position + first) * frequency;
      table[position * size + feature] = is_sine ? std::sin(angle) : std::cos(angle);
    }
  }
  return Gather(Constant(positions, Tensor::FromDoubles(dtype, {limit, size}, table),
                         {axis::kPosition, features.axis}),
                positions);
}

int32_t RelativePositionBias::BucketOf(int64_t distance) const {
  const int64_t per_side = bidirectional ? buckets / 2 : buckets;
  const int64_t side = bidirectional && distance > 0 ? per_side : 0;
  const int64_t gap = bidirectional ? std::abs(distance) : std::max<int64_t>(-distance, 0);
  const int64_t exact = per_side / 2;
  if (gap < exact) return static_cast<int32_t>(side + gap);
  // The small term keeps a gap that lies exactly on a boundary from being rounded below it.
  const double share = std::log(static_cast<double>(gap) / exact + 0x1p-23) /
                       std::log(static_cast<double>(max_distance) / exact);
  const auto widened = static_cast<int64_t>(share * static_cast<double>(per_side - exact));
  return static_cast<int32_t>(side + std::min(per_side - 1, exact + widened));
}

Value RelativePositionBias::operator()(const Scope& scope, const Dim& heads) const {
  const Dim bucket{axis::kBucket, buckets};
  const Value table =
      scope.Param("rel_embedding", {heads, bucket}, GlorotUniform(heads.size, buckets));
  std::vector<int32_t> by_distance;
  for (int64_t distance = -max_distance; distance <= max_distance; ++distance) {
    by_distance.push_back(BucketOf(distance));
  }
  return Gather(
      Broadcast(table, {bucket, heads}),
      Constant(table, Tensor::Of({std::ssize(by_distance)}, by_distance), {axis::kDistance}));
}

}  // namespace pentad::nn
