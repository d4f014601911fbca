#pragma once

#include <filesystem>
#include <vector>

#include "app/t5x/dataset.h"
#include "app/t5x/model.h"
#include "eval/evaluator.h"

// T5X's two kinds of evaluation, of whatever weights the back end holds. Each writes T5X's files
// under a folder, and returns its scores as "<task>/<name>".
namespace pentad::app::t5x {

// The loss on a few packed batches of each task.
class TrainingEval {
 public:
  TrainingEval(const Dataset& dataset, int64_t steps, const BuiltModel& model, Backend& backend);
  eval::Scores Run(int64_t step, const std::filesystem::path& folder);

 private:
  eval::Scorer scorer_;
  std::map<std::string, std::vector<data::GlobalBatch>> batches_;
};

// Each task's metrics, as a seqio.Evaluator gives them.
class InferenceEval {
 public:
  InferenceEval(const Dataset& dataset, const gin::Arguments& evaluator, Prediction prediction,
                const BuiltModel& model, Backend& backend);
  bool empty() const { return sets_.empty(); }
  eval::Scores Run(int64_t step, const std::filesystem::path& folder) const;

 private:
  void WriteJson(const eval::EvalSet& set, const eval::Evaluation& result, int64_t step,
                 const std::filesystem::path& folder) const;

  const BuiltModel& model_;
  Backend& backend_;
  Prediction prediction_;
  int64_t batch_size_;
  std::optional<data::LengthLimits> lengths_;
  std::vector<eval::EvalSet> sets_;
  bool to_log_ = false, to_tensorboard_ = false, to_json_ = false;
  std::optional<int64_t> most_results_;
};

// The options for decoding inputs of at most these lengths.
decode::GeneratorOptions DecodingFor(const Prediction& prediction, int64_t batch_size,
                                     data::LengthLimits lengths);

}  // namespace pentad::app::t5x
