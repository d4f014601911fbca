#pragma once

#include <cstdint>
#include <vector>

#include "data/example.h"
#include "data/packing.h"

namespace pentad::data {

// The data of one training step.
struct GlobalBatch {
  std::vector<Batch> micro_batches;
  // Totals over the micro-batches.
  int64_t examples = 0;
  int64_t source_tokens = 0;
  int64_t target_tokens = 0;
  // The examples consumed once this step is done: what a checkpoint stores.
  int64_t position = 0;
  // Everything cut since this stream was opened, counting each pair once.
  CutCounts cuts;
};

// An endless sequence of training steps.
class BatchStream {
 public:
  virtual ~BatchStream() = default;
  virtual GlobalBatch Next() = 0;
};

}  // namespace pentad::data
