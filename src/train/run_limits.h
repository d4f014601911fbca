#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace pentad::train {

// How long a run lasts, over all the times it is resumed. The first limit reached ends it.
struct RunLimits {
  std::optional<int64_t> steps;
  std::optional<double> seconds;

  bool operator==(const RunLimits&) const = default;

  // 1 or more once the run is over.
  double ShareDone(int64_t step, double elapsed_seconds) const {
    return std::max(steps ? static_cast<double>(step) / static_cast<double>(*steps) : 0.0,
                    seconds ? elapsed_seconds / *seconds : 0.0);
  }
};

}  // namespace pentad::train
