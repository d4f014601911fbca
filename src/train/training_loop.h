#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "checkpoint/checkpoint.h"
#include "checkpoint/checkpoint_store.h"
#include "data/batch_stream.h"
#include "text/vocabulary.h"
#include "train/metrics_log.h"
#include "train/trainer.h"

namespace pentad::train {

// How long a run lasts, over all the times it is resumed. The first limit reached ends it.
struct RunLimits {
  std::optional<int64_t> steps;
  std::optional<double> seconds;

  bool operator==(const RunLimits&) const = default;

  // 1 or more once the run is over.
  double ShareDone(int64_t step, double elapsed_seconds) const {
    return std::max(steps ? static_cast<double>(step) / static_cast<double>(*steps) : 0.0,
                    seconds ? elapsed_seconds / *seconds : 0.0);
  }
};

// Called after each step, with its line of metrics.jsonl if it has one and otherwise with nothing.
// Returning false stops the run as Ctrl+C does: after one more step, and with a save.
using Observer = std::function<bool(int64_t step, const std::map<std::string, double>& logged)>;

bool IsLowerBetter(std::string_view metric);

// Notes a validation in `progress`, and returns whether `step` is now the best by `metric`. A tie
// goes to the later step, but does not count as an improvement.
bool RecordValidation(checkpoint::Progress& progress, int64_t step, const std::string& metric,
                      const Scalars& scores);

struct LoopOptions {
  RunLimits limits;
  std::optional<int64_t> stop_after = {};
  int64_t log_every = 50;
  // Without it, a validation follows each tenth of the run.
  std::optional<int64_t> eval_every = {};
  std::optional<int64_t> save_every = {};
  std::optional<double> save_seconds = {};
  std::optional<int64_t> keep_checkpoints = {};
  std::optional<int64_t> patience = {};
  // One of the validation's scores. If empty, the last checkpoint counts as the best.
  std::string best_by = {};
  std::vector<int64_t> save_at = {};
  // If it is not empty, each save writes it to DIR/config.gin.
  std::string shown_config = {};
  // In T5X, the lengths of rows are chosen to cut some examples.
  enum class Cuts { kRefused, kAllowed, kExpected };
  Cuts cuts = Cuts::kAllowed;
  int64_t longest_text = data::kLongestText;  // For the refusal.
  int64_t max_skipped_steps = 10;             // See StepGuard.
};

struct TrainingJob {
  Trainer& trainer;
  data::BatchStream& batches;
  int64_t examples_per_epoch;  // 0 if it is not known.
  // Takes the step, from 1, and the share of the run done before it.
  std::function<double(int64_t, double)> learning_rate;
  // Scores the current weights and shows the result. Empty if there is no validation data.
  std::function<Scalars(int64_t step)> validate;
  checkpoint::CheckpointStore& store;
  // When the command began, on the monotonic clock. Preparation counts against a time limit.
  double start_time;
  // For showing the examples of a skipped step.
  const text::Vocabulary* vocabulary = nullptr;
  Observer observer = {};
};

struct Outcome {
  enum Reason { kFinished, kOutOfPatience, kStoppedAsPlanned, kSignalled };

  Reason reason;
  int signal = 0;
};

// Saves `state` with the trainer's tensors.
void SaveCheckpoint(const Trainer& trainer, const checkpoint::Checkpoint& state,
                    checkpoint::CheckpointStore& store, std::optional<int64_t> keep_last);

// Trains on from `state`, a checkpoint without tensors, and keeps it up to date. Unless it throws,
// the last step taken has been saved. On a mesh every process runs it, and the first one writes the
// logs.
Outcome RunTrainingLoop(const TrainingJob& job, const LoopOptions& options,
                        checkpoint::Checkpoint& state);

}  // namespace pentad::train
