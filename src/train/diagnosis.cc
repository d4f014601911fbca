#include "train/diagnosis.h"

#include <algorithm>
#include <cmath>

#include "data/packing.h"
#include "graph/probes.h"
#include "tensor/feature_names.h"

namespace pentad::train {
namespace {

ProbedGraph ProbedStep(const Trainer& trainer, const models::BatchShape& shape) {
  Graph graph;
  trainer.graphs().BuildAccumulate(graph, shape, {});
  return ProbedGraph(graph);
}

TensorMap RunOnPart(const Trainer& trainer, const Graph& graph, int64_t step,
                    const MeshBatch& batch, size_t part) {
  return trainer.backend().Compile(graph, {})->Run(
      trainer.InputsFor(step, batch.counts, batch.micro_batches[part].rows));
}

}  // namespace

std::optional<std::string> FirstNotFinite(const Trainer& trainer, int64_t step,
                                          const data::GlobalBatch& batch) {
  const MeshBatch spread = SpreadOverMesh(batch, trainer.backend());
  for (size_t part = 0; part < spread.micro_batches.size(); ++part) {
    const ProbedGraph probed = ProbedStep(trainer, spread.micro_batches[part].shape);
    if (auto found = probed.FirstNotFinite(RunOnPart(trainer, probed.graph(), step, spread, part)))
      return found;
  }
  return std::nullopt;
}

std::vector<std::vector<int32_t>> ExamplesNotFinite(const Trainer& trainer, int64_t step,
                                                    const data::GlobalBatch& batch) {
  const MeshBatch spread = SpreadOverMesh(batch, trainer.backend());
  std::vector<std::vector<int32_t>> found;
  for (size_t part = 0; part < spread.micro_batches.size(); ++part) {
    const data::Batch& rows = spread.micro_batches[part].rows;
    Graph graph;
    trainer.graphs().BuildTokenLosses(graph, spread.micro_batches[part].shape);
    const Tensor losses = RunOnPart(trainer, graph, step, spread, part).at(StepGraphs::kLoss);
    const bool has_source = rows.features.contains(feature::kEncoderInputTokens);
    const std::span<int32_t> tokens =
        rows.features.at(has_source ? feature::kEncoderInputTokens : feature::kDecoderTargetTokens)
            .elements<int32_t>();
    for (const data::Placement& placement : rows.placements) {
      const auto target = data::TargetRange(rows, placement);
      const std::span<float> own =
          losses.elements<float>().subspan(target.first, target.second - target.first);
      if (std::ranges::all_of(own, [](float loss) { return std::isfinite(loss); })) continue;
      const auto shown = has_source ? data::SourceRange(rows, placement) : target;
      found.emplace_back(tokens.begin() + shown.first, tokens.begin() + shown.second);
    }
  }
  return found;
}

std::optional<std::string> FirstDifference(const Trainer& a, const Trainer& b,
                                           const data::GlobalBatch& batch, double tolerance) {
  const MeshBatch spread = SpreadOverMesh(batch, a.backend());

  const ProbedGraph probed = ProbedStep(a, spread.micro_batches[0].shape);
  return probed.FirstDifference(RunOnPart(a, probed.graph(), 1, spread, 0),
                                RunOnPart(b, probed.graph(), 1, spread, 0), tolerance);
}

}  // namespace pentad::train
