#pragma once

#include <string>
#include <vector>

#include "models/batch_inputs.h"
#include "models/model.h"
#include "optim/optimizer.h"
#include "train/used_rows.h"

namespace pentad::train {

// What the sum of a step's token losses is divided by before its gradient is taken. It is one
// number for the whole step, so the split into micro-batches and over devices changes nothing.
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
  // If they are known: every id that a batch can hold, in rising order. It changes no result.
  std::vector<int32_t> used_ids = {};
};

// The graphs of a training step, and their variables. The model and the optimiser must outlive it.
class StepGraphs {
 public:
  // Inputs, beside the batch's features and the optimiser's own.
  static constexpr const char* kStepKey = "train/step_key";
  static constexpr const char* kLossScale = "train/loss_scale";
  static constexpr const char* kExampleWeights = "train/example_weights";
  static constexpr const char* kMicroBatches = "train/micro_batches";
  // Outputs.
  static constexpr const char* kLoss = "loss";
  static constexpr const char* kGradientNorm = "gradient_norm";

  static std::string GradientOf(const std::string& name) { return "gradient/" + name; }

  StepGraphs(const models::Model& model, const optim::Optimizer& optimizer, TrainerOptions options,
             int data_shards);

  const TrainerOptions& options() const { return options_; }
  const optim::Optimizer& optimizer() const { return optimizer_; }
  const nn::Parameters& parameters() const { return parameters_; }
  const nn::Parameters& trainable() const { return trainable_; }
  const NamedTypes& optimizer_state() const { return optimizer_state_; }
  const UsedRows& used_rows() const { return used_rows_; }
  // The whole shapes of the state that is kept for the used rows alone.
  const NamedTypes& narrowed_state() const { return narrowed_state_; }
  // What the micro-batches add up: gradients, and the observations of statistics.
  NamedTypes Sums() const;

  // A micro-batch's place in its step. Those with equal places run the same program.
  struct Turn {
    bool first = true;
    // Whether the data shards leave the reduction of their gradients to a later micro-batch.
    bool defers = false;

    bool operator==(const Turn&) const = default;
  };
  Turn TurnOf(int64_t index, int64_t micro_batches) const {
    return {.first = index == 0, .defers = data_shards_ > 1 && index + 1 < micro_batches};
  }

  // The first micro-batch of a step sets the sums, and the others add to them. kLoss is the sum of
  // the step's token losses so far.
  void BuildAccumulate(Graph& graph, const models::BatchShape& shape, Turn turn) const;
  // Changes nothing unless the loss and the gradients are finite.
  void BuildApply(Graph& graph) const;
  // kLoss is each token's.
  void BuildTokenLosses(Graph& graph, const models::BatchShape& shape) const;

 private:
  Type GradientType(const std::string& name) const;
  Value TokenLosses(nn::Network& network, models::TrainingBatch& batch) const;

  const models::Model& model_;
  const optim::Optimizer& optimizer_;
  TrainerOptions options_;
  int data_shards_;
  nn::Parameters parameters_, trainable_, statistics_;
  UsedRows used_rows_;
  NamedTypes optimizer_state_, narrowed_state_;
};

}  // namespace pentad::train
