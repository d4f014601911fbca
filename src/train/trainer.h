#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/batch_stream.h"
#include "models/batch_inputs.h"
#include "models/model.h"
#include "optim/optimizer.h"
#include "runtime/program_cache.h"

namespace pentad::train {

// What the sum of a step's token losses is divided by before its gradient is taken. It is one
// number for the whole step, so the split into micro-batches changes nothing.
struct LossDivisor {
  enum Kind {
    kRealTokens,
    kConstant,
    kAllPositions,  // Padding included.
    kPerExample,    // The mean of the examples' means.
  };

  Kind kind = kRealTokens;
  double constant = 1;
};

struct TrainerOptions {
  uint64_t seed = 0;
  // The most that the norm of all gradients together may be; 0 for no limit.
  double clip_norm = 0;
  // Parameters at or under these paths keep their values.
  std::vector<std::string> frozen = {};
  // The most that any one element of a gradient may be; 0 for no limit.
  double clip_value = 0;
  LossDivisor divisor = {};
};

struct StepResult {
  double loss = 0;  // For each target token of the global batch.
  double gradient_norm = 0;
  // False if either was not finite. The weights and the optimiser's state are then untouched.
  bool applied = false;
};

// Takes training steps. The model, the optimiser and the back end must outlive it.
class Trainer {
 public:
  Trainer(const models::Model& model, const optim::Optimizer& optimizer, Backend& backend,
          TrainerOptions options);

  // Random weights from the seed, and a fresh optimiser.
  void Initialize();
  // State that `optimizer_state` lacks, as for a parameter that was frozen, starts fresh.
  void Restore(const TensorMap& weights, const TensorMap& optimizer_state);

  // The first step is 1.
  StepResult Step(int64_t step, const data::GlobalBatch& batch, double learning_rate);
  // The first half of a step: the loss and the gradients, with no update.
  double Loss(int64_t step, const data::GlobalBatch& batch);

  const nn::Parameters& parameters() const { return parameters_; }
  // These are valid until the next step.
  TensorMap Weights() const;
  TensorMap OptimizerState() const;
  // The last step's, before clipping, by the parameter's name.
  TensorMap Gradients() const;

 private:
  void BuildAccumulate(Graph& graph, const models::BatchShape& shape, bool first) const;
  void BuildApply(Graph& graph) const;

  const models::Model& model_;
  const optim::Optimizer& optimizer_;
  Backend& backend_;
  TrainerOptions options_;
  nn::Parameters parameters_, trainable_;
  NamedTypes optimizer_state_;
  ProgramCache programs_;
  TensorMap inputs_;
};

}  // namespace pentad::train
