#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/program_cache.h"
#include "tensor/lazy_tensors.h"
#include "train/mesh_batch.h"
#include "train/step_graphs.h"

namespace pentad::train {

struct StepResult {
  double loss = 0;  // For each target token of the global batch.
  double gradient_norm = 0;
  // False if either was not finite. The weights and the optimiser's state are then untouched.
  bool applied = false;
  StepCounts counts = {};
};

// Takes training steps. The model, the optimiser and the back end must outlive it. On a mesh, every
// process makes the same calls.
class Trainer {
 public:
  Trainer(const models::Model& model, const optim::Optimizer& optimizer, Backend& backend,
          TrainerOptions options);

  // Random weights from the seed, and a fresh optimiser.
  void Initialize();
  // State that `optimizer_state` lacks, as for a parameter that was frozen, starts fresh.
  void Restore(const TensorMap& weights, const TensorMap& optimizer_state);

  // Restore or, without weights, Initialize.
  void Begin(const TensorMap& weights, const TensorMap& optimizer_state) {
    weights.empty() ? Initialize() : Restore(weights, optimizer_state);
  }

  // The first step is 1.
  StepResult Step(int64_t step, const data::GlobalBatch& batch, double learning_rate) {
    return Start(step, batch, learning_rate)();
  }
  // As Step, but it is the result that waits for the device.
  std::function<StepResult()> Start(int64_t step, const data::GlobalBatch& batch,
                                    double learning_rate);
  // The first half of a step: the loss and the gradients, with no update.
  double Loss(int64_t step, const data::GlobalBatch& batch);

  Backend& backend() const { return backend_; }
  const StepGraphs& graphs() const { return graphs_; }
  // What the graphs of one micro-batch read.
  TensorMap InputsFor(int64_t step, const StepCounts& counts, const data::Batch& rows) const;

  const nn::Parameters& parameters() const { return graphs_.parameters(); }
  // These are valid until the next step. With an adapter, the weights are the adapter's alone.
  LazyTensors LazyWeights() const;
  // It has every row of every table, so that a checkpoint does not depend on used_ids.
  LazyTensors LazyOptimizerState() const;

 private:
  // The result gives the loss.
  std::function<double()> Accumulate(int64_t step, const MeshBatch& batch);
  LazyTensors LazyVariables(const NamedTypes& types) const;

  Backend& backend_;
  StepGraphs graphs_;
  ProgramCache programs_;
};

}  // namespace pentad::train
