#pragma once

#include <memory>

#include "graph/composites/adam_update.h"
#include "optim/optimizer.h"

namespace pentad::optim {

struct AdamOptions {
  AdamConstants constants;
  // Decoupled and scaled by the learning rate, as in AdamW. 0 gives plain Adam.
  double weight_decay = 0;
  // Whether biases and norm scales decay too, as in Optax.
  bool decay_everything = false;
};

std::unique_ptr<Optimizer> MakeAdam(const AdamOptions& options);

}  // namespace pentad::optim
