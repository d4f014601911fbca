#include "jobs/check/dry_run.h"

#include <numeric>

#include "eval/scorer.h"
#include "train/trainer.h"

namespace pentad::jobs {
namespace {

// A step of a full batch, whose outputs are about to reach their limit.
void DecodeLastStep(const models::Model& model, Backend& replica,
                    const decode::GeneratorOptions& options, const data::Example& longest,
                    const std::function<void(const char*)>& done) {
  const bool joined = !model.has_encoder();
  const decode::CacheShape shape{.slots = options.batch_size,
                                 .beam = 1,
                                 .source_length = std::ssize(longest.inputs),
                                 .target_length = std::ssize(longest.targets),
                                 .joined = joined};
  std::vector<int32_t> numbers(std::max(shape.most().source, shape.most().target));
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<decode::CachedDecoder::Source> sources;
  std::vector<decode::CachedDecoder::Row> rows;
  std::vector<int32_t> entries;
  for (int64_t slot = 0; slot < shape.slots; ++slot) {
    const auto history =
        std::span(numbers).subspan(slot * shape.history_length(), shape.history_length());
    const auto source =
        joined ? history.first(shape.source_length)
               : std::span(numbers).subspan(slot * shape.source_length, shape.source_length);
    sources.push_back({longest.inputs, {source.begin(), source.end()}});
    rows.push_back({joined ? source.first(0) : source, 0, history});
    entries.push_back(history.back());
  }
  const int64_t candidates = options.search.CandidatesToSteer();
  decode::CachedDecoder decoder(model, replica, shape, candidates, options.search.ExcludedTokens());
  decoder.Encode(sources);
  done("encoding");
  if (candidates > 0) {
    decoder.Chain(rows, {}, entries, options.special.end);
  } else {
    decoder.Step(rows);
  }
  done("decoding");
}

}  // namespace

void CompileStep(
    const Workload& workload, Backend& backend,
    const std::function<void(const std::string& name, int64_t runs, const Executable&)>& compiled) {
  const auto model = workload.model.Make();
  const train::Trainer trainer(*model, *workload.optimizer, backend, workload.trainer);
  const train::StepGraphs& graphs = trainer.graphs();
  backend.DeclareVariables(graphs.optimizer_state(), VariableRole::kOptimizerState);
  const int64_t parts = workload.micro_batches;
  for (int64_t index = 0, end = 0; index < parts; index = end) {
    const train::StepGraphs::Turn turn = graphs.TurnOf(index, parts);
    while (end < parts && graphs.TurnOf(end, parts) == turn) ++end;
    Graph graph;
    graphs.BuildAccumulate(graph, MicroBatchShape(workload, backend.place().mesh), turn);
    compiled(turn.first                       ? "gradients"
             : turn.defers || end - index > 1 ? "more gradients"
                                              : "last gradients",
             end - index, *backend.Compile(graph, {}));
  }
  Graph update;
  graphs.BuildApply(update);
  compiled("update", 1, *backend.Compile(update, {}));
}

void DryRun(const Workload& workload, const std::optional<decode::GeneratorOptions>& validation,
            const std::shared_ptr<xla::AbsentDevices>& devices, const MeshOptions& mesh,
            const std::function<void(const RunProgram&)>& report) {
  const auto done = [&](const std::string& name, int64_t runs) {
    for (const xla::AbsentDevices::Program& program : devices->TakePrograms())
      report({name, runs, program});
  };
  const std::unique_ptr<Backend> backend = MakeMeshBackend(devices, mesh);
  CompileStep(workload, *backend,
              [&](const std::string& name, int64_t runs, const Executable&) { done(name, runs); });
  if (!validation) return;

  const auto model = workload.model.Make();
  // Only then does a mesh know of the weights that it must gather.
  SetVariablesOrZeros(*backend, nn::TypesOf(models::ParametersOf(*model)), {});
  Backend& replica = *backend->Replicas()[0];
  done("gathering weights", 0);
  // Without an encoder, a row holds both sides.
  const models::BatchShape& row = workload.shape;
  const int64_t inputs = model->has_encoder() ? row.source_length : row.target_length / 2;
  const data::Example longest{
      0, std::vector<int32_t>(std::max<int64_t>(inputs, 1), 1),
      std::vector<int32_t>(row.target_length - (model->has_encoder() ? 0 : inputs), 1)};
  eval::Scorer(*model, validation->special, replica)
      .Score(std::vector(validation->batch_size, longest), validation->batch_size);
  done("scoring", 0);
  DecodeLastStep(*model, replica, *validation, longest, [&](const char* name) { done(name, 0); });
}

}  // namespace pentad::jobs
