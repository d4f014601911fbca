#pragma once

#include <cstdint>

namespace pentad::optim {

// A linear warm-up to the peak, then a decay.
struct Schedule {
  enum class Decay {
    kNone,
    kLinear,       // To 0 at the end of the run.
    kCosine,       // Likewise.
    kInverseRoot,  // With the square root of the step, as in Vaswani et al.
  };

  double peak = 0;
  int64_t warmup_steps = 0;
  Decay decay = Decay::kLinear;
  // The last share of the run, over which a linear or cosine decay happens.
  double decay_share = 1;

  // The first step is 1. `progress` is the share of the run done before it, by steps or by time.
  double RateAt(int64_t step, double progress) const;
};

}  // namespace pentad::optim
