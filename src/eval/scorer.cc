#include "eval/scorer.h"

#include <numeric>

#include "data/placement.h"
#include "graph/primitives.h"
#include "models/batch_inputs.h"

namespace pentad::eval {

std::vector<double> Scorer::Score(const data::Batch& batch) {
  const auto shape = models::BatchShape::Of(batch.features);
  Executable& program = programs_.Get(shape.AsKey(), [&](Graph& graph) {
    nn::Network network{graph};
    const models::TrainingBatch inputs = models::DeclareBatch(graph, shape);
    const Value losses =
        model_.TokenLosses(nn::Scope(network), inputs, models::LossKind::kNegativeLogLikelihood);
    graph.Output("losses", losses * inputs.loss_weights);
  });
  const std::span<float> losses = program.Run(batch.features).at("losses").elements<float>();
  std::vector<double> scores;
  for (const data::Placement& placement : batch.placements) {
    const auto [begin, end] = data::TargetRange(batch, placement);
    scores.push_back(-std::accumulate(losses.begin() + begin, losses.begin() + end, 0.0));
  }
  return scores;
}

std::vector<double> Scorer::Score(std::span<const data::Example> examples, int64_t batch_size) {
  std::vector<double> scores;
  while (!examples.empty()) {
    const size_t count = std::min<size_t>(batch_size, examples.size());
    const std::vector<double> part =
        Score(data::MakeBatch(examples.first(count), {.layout = LayoutFor(model_)}));
    scores.insert(scores.end(), part.begin(), part.end());
    examples = examples.subspan(count);
  }
  return scores;
}

}  // namespace pentad::eval
