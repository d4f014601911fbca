#pragma once

#include "graph/composites/attention.h"

namespace pentad::nn {

// One side of a batch. Every value is [batch, length].
struct Tokens {
  Value ids;
  TokenPlaces places;
  // One for each token while training, from the seed, the step, the example and the position. With
  // none, there is no dropout.
  Value dropout_keys = {};
};

}  // namespace pentad::nn
