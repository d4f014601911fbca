#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "data/stream.h"
#include "data/task.h"

namespace pentad::data {

struct CorpusSummary {
  // In an epoch of every task; at least 1. It is an estimate unless each record gives one.
  int64_t examples;
  int64_t vocab_size;
  // In an average example.
  double source_tokens, target_tokens;
};

// The text that a model only reads, and that which it must write.
struct TextSample {
  std::vector<std::string> sources, targets;
};

// The data of one training run.
class Corpus {
 public:
  // It trains on `split` of each task that has it and a rate above 0, less what the task holds out.
  // Each split is opened once, when it is first needed.
  explicit Corpus(std::vector<WeightedTask> tasks, std::string split = "train");
  Corpus(const Corpus&) = delete;
  Corpus& operator=(const Corpus&) = delete;

  // To be stored with the run, and compared between its ranks.
  std::string Fingerprint() const;
  // Whether this is the data of a run that stored this fingerprint, or that stored none. A resumed
  // run asks it first, since a run begun before tasks and templates were cleaned must go on
  // reading its files as they are.
  bool Continues(const std::string& stored_fingerprint);

  // For learning a vocabulary and checking one: all of a small corpus, and of a large one a part.
  TextSample Sample() const;
  // Of all the training text; for TFDS and tf.Example files, an estimate.
  int64_t TextBytes() const;
  // Every id that a batch can hold, in rising order. It is empty unless the corpus is of pairs, and
  // small enough to encode in a few seconds.
  std::vector<int32_t> UsedIds(const text::Vocabulary& vocabulary) const;
  // From a sample, so that it is quick.
  CorpusSummary Summarize(const text::Vocabulary& vocabulary, const LengthLimits& limits) const;

  // One set for each task that has examples in `options.split`, which is usually "validation":
  // the task's own, or those held out. Unless `options.most` is given, an objective stops at 2,000.
  std::vector<ExampleSet> Validation(const text::Vocabulary& vocabulary,
                                     const ExampleOptions& options) const;

  // Goes through each task for ever, drawing the task of each example by its rate. An example's id
  // is its place in the stream. A position in other data throws InputError. The stream may outlive
  // the corpus.
  std::unique_ptr<BatchStream> Stream(VocabularyPtr vocabulary, const StreamOptions& options,
                                      const StreamPosition& position = {});

 private:
  const std::shared_ptr<Split>& Open(const Task& task, const std::string& split) const;
  std::vector<WeightedSplit> Trained() const;

  std::vector<WeightedTask> tasks_;
  std::string split_;
  mutable std::map<std::pair<const Task*, std::string>, std::shared_ptr<Split>> opened_;
};

}  // namespace pentad::data
