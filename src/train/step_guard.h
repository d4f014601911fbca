#pragma once

#include <deque>
#include <optional>

#include "checkpoint/saver.h"
#include "text/vocabulary.h"
#include "train/trainer.h"

namespace pentad::train {

struct TakenStep {
  int64_t step;
  data::GlobalBatch batch;
  double learning_rate;
};

// Lets a run pass over a few steps that are not finite, and ends one that has diverged, saying
// where. Everything that it is given must outlive it.
class StepGuard {
 public:
  // At most `most_skipped` of any 1,000 steps may be skipped. Without a vocabulary, no text is
  // shown.
  StepGuard(Trainer& trainer, checkpoint::Saver& saver, const checkpoint::CheckpointStore& store,
            const text::Vocabulary* vocabulary, int64_t most_skipped)
      : trainer_(trainer),
        saver_(saver),
        store_(store),
        vocabulary_(vocabulary),
        most_skipped_(most_skipped) {}

  void Note(TakenStep taken, const StepResult& result);
  // An update can ruin the weights and leave them finite. Only the next loss shows it, so one is
  // taken before they may replace a good checkpoint.
  void RequireSoundWeights();

 private:
  std::string ExamplesToBlame(const TakenStep& taken) const;
  [[noreturn]] void Fail(const TakenStep& taken, const StepResult& result, int64_t step) const;

  Trainer& trainer_;
  checkpoint::Saver& saver_;
  const checkpoint::CheckpointStore& store_;
  const text::Vocabulary* vocabulary_;
  int64_t most_skipped_;
  std::optional<TakenStep> unchecked_;  // The last update, until its weights have been tried.
  std::deque<int64_t> skipped_;
};

}  // namespace pentad::train
