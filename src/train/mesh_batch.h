#pragma once

#include "data/batch_stream.h"
#include "models/batch_inputs.h"
#include "runtime/backend.h"

namespace pentad::train {

// Totals over a whole step, on every device.
struct StepCounts {
  int64_t examples = 0, source_tokens = 0, target_tokens = 0;
  int64_t target_positions = 0;  // Padding included.
  data::CutCounts cuts;
};

// A step's data as this process feeds it to a mesh.
struct MeshBatch {
  struct Part {
    data::Batch rows;          // Those of this process's data shards.
    models::BatchShape shape;  // Of the micro-batch on all of them.
  };
  std::vector<Part> micro_batches;
  StepCounts counts;
};

// Gives every data shard rows of one shape, adding rows of no weight where they do not divide. For
// a batch that is a shard already, every process must call it.
MeshBatch SpreadOverMesh(const data::GlobalBatch& batch, const Backend& backend);

// Which shard of a stream this process should read, and of how many.
std::pair<int, int> StreamShardOf(const Backend& backend);

}  // namespace pentad::train
