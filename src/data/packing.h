#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/example.h"
#include "tensor/tensor.h"

namespace pentad::data {

struct Placement {
  int64_t row = 0;
  // Counts from 1 in each row.
  int32_t segment = 0;
};

struct Batch {
  // Every array of tensor/feature_names.h.
  TensorMap features;
  int64_t examples = 0;
  int64_t source_tokens = 0;
  int64_t target_tokens = 0;
  // Where each example went, in the order given.
  std::vector<Placement> placements;
};

struct PackingOptions {
  // False gives each example a row of its own, in order.
  bool pack = true;
  // Packed rows are at least this long, so that their length seldom depends on the examples.
  int64_t min_packed_length = 64;
};

// Puts each example in the first row with room for both its inputs and its targets. Rows and
// lengths are rounded up with BucketSize, so the last rows may be all padding.
Batch MakeBatch(std::span<const Example> examples, const PackingOptions& options = {});

}  // namespace pentad::data
