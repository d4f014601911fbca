#pragma once

#include "models/transformer.h"
#include "train/training_loop.h"

// What a training run tells the user before and after.
namespace pentad::app {

struct RunPlan {
  models::TransformerConfig model;
  int64_t parameters;
  bool size_was_chosen;
  int64_t train_pairs, valid_pairs;
  int64_t batch_size;
  optim::Schedule schedule;
  train::RunLimits limits;
};

void LogPlan(const RunPlan& plan);

void LogOutcome(const train::Outcome& outcome, const checkpoint::Checkpoint& state,
                const std::filesystem::path& directory);

}  // namespace pentad::app
