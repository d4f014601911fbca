#include "data/batch_stream.h"

#include "base/error.h"

namespace pentad::data {

void RequireBatchSplit(int64_t batch_size, int64_t micro_batches) {
  if (batch_size < 1)
    throw InputError("the batch size is {}, but it must be at least 1.", batch_size);
  if (micro_batches < 1 || micro_batches > batch_size) {
    throw InputError("a batch of {0} cannot make {1} micro-batches. Ask for 1 to {0}.", batch_size,
                     micro_batches);
  }
}

int64_t MicroBatchSize(int64_t batch_size, int64_t micro_batches, int64_t index) {
  return batch_size / micro_batches + (index < batch_size % micro_batches ? 1 : 0);
}

}  // namespace pentad::data
