#include "optim/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace pentad::optim {

double Schedule::RateAt(int64_t step, double progress) const {
  const double warmed =
      static_cast<double>(step) / static_cast<double>(std::max<int64_t>(warmup_steps, 1));
  const double left = std::clamp((1 - progress) / decay_share, 0.0, 1.0);
  double decayed = 1;
  if (decay == Decay::kLinear) decayed = left;
  if (decay == Decay::kCosine) decayed = (1 - std::cos(std::numbers::pi * left)) / 2;
  if (decay == Decay::kInverseRoot) decayed = 1 / std::sqrt(warmed);
  return peak * std::min(warmed, decayed);
}

}  // namespace pentad::optim
