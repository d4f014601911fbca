#pragma once

#include <memory>

#include "optim/optimizer.h"

namespace pentad::optim {

struct LionOptions {
  double beta1 = 0.9;
  double beta2 = 0.99;
  double weight_decay = 0;  // Of every parameter, and scaled by the learning rate.
};

// Chen et al. 2023, "Symbolic Discovery of Optimization Algorithms".
std::unique_ptr<Optimizer> MakeLion(const LionOptions& options);

}  // namespace pentad::optim
