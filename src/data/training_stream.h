#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "data/batch_stream.h"
#include "data/text_pair.h"
#include "text/vocabulary.h"

namespace pentad::data {

struct StreamOptions {
  // Examples in a step, over all its micro-batches.
  int64_t batch_size = 128;
  // At most batch_size.
  int64_t micro_batches = 1;
  uint64_t seed = 0;
  LengthLimits limits = {};
  PackingOptions packing = {};
};

// Goes through the pairs for ever, in a new order each epoch; a step may straddle two epochs. Which
// pair comes at a position depends only on the seed, and that position is the example's id.
class TrainingStream final : public BatchStream {
 public:
  // Starts after the first `position` examples, without replaying them.
  TrainingStream(std::vector<TextPair> pairs, std::shared_ptr<const text::Vocabulary> vocabulary,
                 const StreamOptions& options, int64_t position = 0);

  GlobalBatch Next() override;

 private:
  Example ExampleAt(int64_t position);

  std::vector<TextPair> pairs_;
  std::shared_ptr<const text::Vocabulary> vocabulary_;
  StreamOptions options_;
  int64_t position_;

  // Filled on first use: tokenising everything up front would delay the first step by seconds.
  std::vector<Example> tokenized_;
  CutCounts cuts_;
  int64_t shuffled_epoch_ = -1;
  std::vector<size_t> order_;
};

}  // namespace pentad::data
