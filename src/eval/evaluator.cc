#include "eval/evaluator.h"

#include "data/packing.h"
#include "graph/primitives.h"
#include "models/batch_inputs.h"

namespace pentad::eval {

Evaluator::Evaluator(const models::Model& model, const text::Vocabulary& vocabulary,
                     Backend& backend, const EvalOptions& options)
    : model_(model),
      vocabulary_(vocabulary),
      options_(options),
      loss_programs_(backend, {.for_inference = true}),
      translator_(model, vocabulary, backend, options.decoding) {}

Evaluation Evaluator::Evaluate(std::span<const data::TextPair> pairs) {
  Evaluation evaluation;
  std::vector<data::Example> examples;
  metrics::Lines sources, references, outputs;
  std::vector<int64_t> max_lengths;
  for (const data::TextPair& pair : pairs) {
    examples.push_back(data::MakeExample(std::ssize(examples), pair, vocabulary_,
                                         options_.decoding.limits, evaluation.cuts));
    sources.push_back(pair.source);
    references.push_back(pair.target);
    if (options_.limit_by_reference)
      max_lengths.push_back(2 * std::ssize(examples.back().targets) + 8);
  }
  evaluation.loss = MeanLoss(examples);
  evaluation.translations = translator_.Translate(sources, max_lengths);
  for (const decode::Translation& translation : evaluation.translations) {
    outputs.push_back(translation.text);
  }
  evaluation.bleu = metrics::CorpusBleu(outputs, {references}, options_.bleu_tokenizer);
  evaluation.chrf = metrics::CorpusChrf(outputs, {references});
  return evaluation;
}

double Evaluator::MeanLoss(std::span<const data::Example> examples) {
  double total = 0;
  int64_t tokens = 0;
  while (!examples.empty()) {
    const size_t count = std::min<size_t>(options_.decoding.batch_size, examples.size());
    const data::Batch batch = data::MakeBatch(examples.first(count));
    examples = examples.subspan(count);
    const auto shape = models::BatchShape::Of(batch.features);
    Executable& program = loss_programs_.Get(shape.AsKey(), [&](Graph& graph) {
      nn::Network network{graph};
      const models::TrainingBatch inputs = models::DeclareBatch(graph, shape);
      const Value losses =
          model_.TokenLosses(nn::Scope(network), inputs, models::LossKind::kNegativeLogLikelihood);
      graph.Output("loss", SumAll(losses * inputs.loss_weights));
    });
    total += program.Run(batch.features).at("loss").scalar<float>();
    tokens += batch.target_tokens;
  }
  return total / static_cast<double>(tokens);
}

}  // namespace pentad::eval
