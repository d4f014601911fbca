#include "app/validation.h"

#include "base/log.h"
#include "base/units.h"

namespace pentad::app {
namespace {

eval::EvalOptions QuickEvaluation(decode::GeneratorOptions decoding) {
  decoding.search.beam = 1;
  return {.decoding = decoding, .limit_by_reference = true};
}

}  // namespace

Validation::Validation(const models::Model& model, const text::Vocabulary& vocabulary,
                       Backend& backend, decode::GeneratorOptions decoding,
                       std::vector<data::TextPair> pairs)
    : pairs_(std::move(pairs)), evaluator_(model, vocabulary, backend, QuickEvaluation(decoding)) {}

train::Scalars Validation::Run(int64_t step) {
  const eval::Evaluation result = evaluator_.Evaluate(pairs_);
  LogInfo("Validation at step {}: loss {:.3f}, BLEU {:.2f}, chrF {:.2f}", WithCommas(step),
          result.loss, result.bleu.score, result.chrf.score);
  // The same few each time, so that one can watch them improve.
  const size_t samples = std::min<size_t>(3, pairs_.size());
  for (size_t sample = 0; sample < samples; ++sample) {
    const size_t index = (2 * sample + 1) * pairs_.size() / (2 * samples);
    LogInfo("    {}\n      -> {}", pairs_[index].source, result.translations[index].text);
  }
  return {{"loss", result.loss}, {"bleu", result.bleu.score}, {"chrf", result.chrf.score}};
}

}  // namespace pentad::app
