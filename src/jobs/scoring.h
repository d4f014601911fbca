#pragma once

#include "eval/evaluator.h"
#include "jobs/json_line.h"
#include "plan/settings.h"

// What validation and evaluation share: the sets that T5X's jobs score, and the files of results.
namespace pentad::jobs {

struct ScoredSet : eval::EvalSet {
  eval::EvalOptions options;
};

// Those of the evaluation's tasks, or else of the job's, that have its split.
std::vector<data::Task> TasksToEvaluate(const plan::Settings& settings,
                                        const plan::T5xJob::Evaluation& evaluation);

// One for each task that has metrics, as a seqio.Evaluator takes them.
std::vector<ScoredSet> SetsToEvaluate(const plan::Settings& settings,
                                      const plan::T5xJob::Evaluation& evaluation,
                                      const plan::Decoding& search,
                                      const text::Vocabulary& vocabulary, data::Layout layout);

// Throws InputError for an example that was cut without the user's leave.
void RefuseCuts(const data::ExampleSet& set, const plan::Settings& settings);

// Writes what seqio's loggers would, under `folder`.
void LogAsSeqio(const plan::T5xJob::Loggers& loggers, const eval::EvalSet& set,
                const eval::Evaluation& result, int64_t step, const std::filesystem::path& folder);

// For TensorBoard. There is a file for each step, so that a step that is taken again replaces its
// own.
void WriteEvents(const std::filesystem::path& folder, int64_t step, const std::string& prefix,
                 const eval::Scores& scores);

// Adds its flags, and any labels' probabilities.
void AddFindings(const decode::Translation& translation, JsonLine& line);

// JSON Lines of each example's input, target, prediction and log-likelihood.
std::string PredictionsText(const eval::EvalSet& set, const eval::Evaluation& result);

// "bleu 5.67, loss 1.234".
std::string ScoresText(const eval::Scores& scores);

}  // namespace pentad::jobs
