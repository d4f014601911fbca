#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "data/text_pair.h"
#include "decode/translator.h"
#include "eval/scorer.h"
#include "tasks/example_maker.h"
#include "tasks/task.h"

namespace pentad::eval {

using Scores = std::map<std::string, double>;

struct EvalSet {
  // Gives the metrics, the labels and any processing of predictions.
  tasks::Task task;
  std::vector<tasks::TaskExample> examples;

  bool NeedsPredictions() const;
  // The names of the scores that one of the task's metrics gives.
  std::vector<std::string> KeysOf(const std::string& metric) const;
  // Refuses metrics whose scores have the same name, as those of bleu and bleu_intl do.
  void RequireDistinctKeys() const;
};

std::vector<tasks::TaskExample> ExamplesOf(std::span<const data::TextPair> pairs,
                                           const text::Vocabulary& vocabulary,
                                           const data::LengthLimits& limits);

// The first `most` examples of a split. Without limits, nothing is cut.
std::vector<tasks::TaskExample> FirstExamples(const tasks::Task& task, const std::string& split,
                                              const text::Vocabulary& vocabulary,
                                              const std::optional<data::LengthLimits>& limits,
                                              data::Layout layout, int64_t most);

struct EvalOptions {
  decode::GeneratorOptions decoding = {};
  // Stops each output at twice its reference's length and a little more. A half-trained model
  // seldom ends a sentence, and would otherwise spend most of a validation on nonsense.
  bool limit_by_reference = false;
};

struct Evaluation {
  double loss = 0;  // The negative log-likelihood of a target token, with no smoothing.
  Scores scores;
  // One for each example; no translations if no metric needs them.
  std::vector<double> log_likelihoods;
  std::vector<decode::Translation> translations;
};

// Scores whatever weights the back end holds. Everything that it is given must outlive it.
class Evaluator {
 public:
  Evaluator(const models::Model& model, const text::Vocabulary& vocabulary, Backend& backend,
            const EvalOptions& options)
      : options_(options),
        scorer_(model, backend),
        translator_(model, vocabulary, backend, options.decoding) {}

  Evaluation Evaluate(const EvalSet& set);

 private:
  EvalOptions options_;
  Scorer scorer_;
  decode::Translator translator_;
};

}  // namespace pentad::eval
