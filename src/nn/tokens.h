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
  // The same without the position.
  Value example_keys = {};
  // For a prefix language model: i32 flags of the tokens that see each other's future.
  Value bidirectional = {};

  // For dropout that draws one mask for all the tokens of an example.
  Tokens SharingMasks() const {
    Tokens shared = *this;
    shared.dropout_keys = example_keys;
    return shared;
  }
};

// The mean of x, [batch, length, ...], over the real tokens of all devices.
Value MeanOverTokens(const Value& x, const Tokens& tokens);

}  // namespace pentad::nn
