#pragma once

#include <functional>
#include <optional>
#include <string>

#include "checkpoint/checkpoint_store.h"
#include "data/batch_stream.h"
#include "text/vocabulary.h"
#include "train/event_file.h"
#include "train/observer.h"
#include "train/run_limits.h"
#include "train/trainer.h"

namespace pentad::train {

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
  // Whether DIR/config.gin follows the settings stored in each checkpoint.
  bool shows_config = false;
  int64_t max_skipped_steps = 10;  // See StepGuard.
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
