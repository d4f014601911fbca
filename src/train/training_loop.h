#pragma once

#include <functional>
#include <optional>
#include <string>

#include "checkpoint/checkpoint_store.h"
#include "data/batch_stream.h"
#include "optim/schedule.h"
#include "train/event_file.h"
#include "train/run_limits.h"
#include "train/trainer.h"

namespace pentad::train {

struct LoopOptions {
  RunLimits limits;
  std::optional<int64_t> stop_after;
  int64_t log_every = 50;
  // Without it, a validation follows each tenth of the run.
  std::optional<int64_t> eval_every;
  std::optional<int64_t> save_every;
  std::optional<double> save_seconds;
  std::optional<int64_t> keep_checkpoints;
  std::optional<int64_t> patience;
  std::string best_by = "bleu";
};

struct TrainingJob {
  Trainer& trainer;
  data::BatchStream& batches;
  int64_t examples_per_epoch;
  optim::Schedule schedule;
  // Scores the current weights and shows the result. Empty if there is no validation data.
  std::function<Scalars(int64_t step)> validate;
  checkpoint::CheckpointStore& store;
  // When the command began, on the monotonic clock. Preparation counts against a time limit.
  double start_time;
};

struct Outcome {
  enum Reason { kFinished, kOutOfPatience, kStoppedAsPlanned, kSignalled };

  Reason reason;
  int signal = 0;
};

// Trains on from `state`, a checkpoint without tensors, and keeps it up to date. Unless it throws,
// the last step taken has been saved.
Outcome RunTrainingLoop(const TrainingJob& job, const LoopOptions& options,
                        checkpoint::Checkpoint& state);

}  // namespace pentad::train
