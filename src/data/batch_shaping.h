#pragma once

#include "data/packing.h"

// Giving a batch the shape that a mesh or a compiled program wants. What is added is padding,
// which has no weight.
namespace pentad::data {

// At least so many rows, and at least these lengths on the encoder's side and on the decoder's.
Batch Padded(const Batch& batch, int64_t rows, const LengthLimits& lengths = {0, 0});

// For a back end that compiles slowly: such batches have few shapes.
Batch PaddedToPowersOfTwo(const Batch& batch);

// Deals the rows out to `shards`, and returns those of `count` shards from `first`, one shard
// after another. Dealing spreads the empty rows at a batch's end evenly. The counts stay the
// whole batch's, and the placements are those of the examples that are kept.
Batch DealtRows(const Batch& batch, int shards, int first, int count);

}  // namespace pentad::data
