#pragma once

#include <span>
#include <vector>

#include "data/text_pair.h"
#include "decode/translator.h"
#include "metrics/bleu.h"
#include "metrics/chrf.h"

namespace pentad::eval {

struct EvalOptions {
  decode::GeneratorOptions decoding = {};
  metrics::Tokenizer bleu_tokenizer = metrics::Tokenizer::k13a;
  // Stops each output at twice its reference's length and a little more. A half-trained model
  // seldom ends a sentence, and would otherwise spend most of a validation on nonsense.
  bool limit_by_reference = false;
};

struct Evaluation {
  double loss = 0;  // The negative log-likelihood of a target token, with no smoothing.
  metrics::BleuScore bleu;
  metrics::ChrfScore chrf;
  std::vector<decode::Translation> translations;
  data::CutCounts cuts;  // Of the pairs that the loss is taken on.
};

// Scores whatever weights the back end holds. Everything that it is given must outlive it.
class Evaluator {
 public:
  Evaluator(const models::Model& model, const text::Vocabulary& vocabulary, Backend& backend,
            const EvalOptions& options);

  Evaluation Evaluate(std::span<const data::TextPair> pairs);

 private:
  double MeanLoss(std::span<const data::Example> examples);

  const models::Model& model_;
  const text::Vocabulary& vocabulary_;
  EvalOptions options_;
  ProgramCache loss_programs_;
  decode::Translator translator_;
};

}  // namespace pentad::eval
