#include "data/training_stream.h"

#include <numeric>

#include "base/error.h"
#include "base/random.h"

namespace pentad::data {

TrainingStream::TrainingStream(std::vector<TextPair> pairs,
                               std::shared_ptr<const text::Vocabulary> vocabulary,
                               const StreamOptions& options, int64_t position)
    : pairs_(std::move(pairs)),
      vocabulary_(std::move(vocabulary)),
      options_(options),
      position_(position),
      tokenized_(pairs_.size()),
      order_(pairs_.size()) {
  if (pairs_.empty()) throw InputError("there are no pairs to train on.");
  if (options.batch_size < 1) {
    throw InputError("the batch size is {}, but it must be at least 1.", options.batch_size);
  }
  if (options.micro_batches < 1 || options.micro_batches > options.batch_size) {
    throw InputError("a batch of {} examples cannot make {} micro-batches. Ask for 1 to {}.",
                     options.batch_size, options.micro_batches, options.batch_size);
  }
  if (position < 0) throw InputError("cannot resume at the negative data position {}.", position);
}

GlobalBatch TrainingStream::Next() {
  GlobalBatch step;
  for (int64_t part = 0; part < options_.micro_batches; ++part) {
    std::vector<Example> examples(options_.batch_size / options_.micro_batches +
                                  (part < options_.batch_size % options_.micro_batches));
    for (Example& example : examples) example = ExampleAt(position_++);
    const Batch& batch = step.micro_batches.emplace_back(MakeBatch(examples, options_.packing));
    step.examples += batch.examples;
    step.source_tokens += batch.source_tokens;
    step.target_tokens += batch.target_tokens;
  }
  step.position = position_;
  step.cuts = cuts_;
  return step;
}

Example TrainingStream::ExampleAt(int64_t position) {
  const int64_t epoch = position / std::ssize(pairs_);
  if (epoch != shuffled_epoch_) {
    std::iota(order_.begin(), order_.end(), 0);
    Random(options_.seed, epoch).Shuffle(order_);
    shuffled_epoch_ = epoch;
  }
  const size_t index = order_[position % std::ssize(pairs_)];
  Example& example = tokenized_[index];
  if (example.inputs.empty()) {
    example = MakeExample(position, pairs_[index], *vocabulary_, options_.limits, cuts_);
  }
  example.id = position;
  return example;
}

}  // namespace pentad::data
