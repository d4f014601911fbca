#include "jobs/check/workload.h"

#include <cmath>

#include <fmt/format.h>
#include "base/arithmetic.h"
#include "graph/partition/partitioner.h"

namespace pentad::jobs {

DeviceWork::DeviceWork(const Workload& workload, const Placement& placement)
    : mesh(MeshOf(placement.devices, placement.mesh)) {
  const std::unique_ptr<models::Model> model = workload.model.Make();
  const train::StepGraphs graphs(*model, *workload.optimizer, workload.trainer, mesh.data);
  parameters = models::CountElements(graphs.parameters());

  std::map<std::string, Sharding> shardings;
  const auto place = [&](const NamedTypes& types, VariableRole role, const Mesh& on) {
    int64_t bytes = 0;
    for (const auto& [name, type] : types) {
      const Sharding sharding = VariableSharding(name, type.dims, on, placement.mesh.Spreads(role));
      shardings.emplace(name, sharding);
      bytes += ElementCount(LocalDims(type.dims, sharding, on)) *
               static_cast<int64_t>(SizeOf(type.dtype));
    }
    return bytes;
  };

  weight_bytes = place(nn::TypesOf(graphs.parameters()), VariableRole::kWeights, mesh);
  gradient_bytes = place(graphs.Sums(), VariableRole::kOptimizerState, mesh);
  optimizer_bytes = place(graphs.optimizer_state(), VariableRole::kOptimizerState, mesh);
  inference_bytes =
      place(nn::TypesOf(graphs.parameters()), VariableRole::kWeights, {1, mesh.model});

  const auto homes = [&](const std::string& name, const Type&) {
    return VariableHome{name, shardings[name]};
  };
  const auto on_one_device = [&](const auto& build) {
    auto graph = std::make_unique<Graph>();
    build(*graph);
    return mesh.size() == 1 ? std::move(graph) : Partition(*graph, mesh, 0, homes);
  };
  const auto micro_batch = [&](int64_t index) {
    return on_one_device([&](Graph& graph) {
      graphs.BuildAccumulate(graph, MicroBatchShape(workload, mesh),
                             graphs.TurnOf(index, workload.micro_batches));
    });
  };
  accumulate = micro_batch(workload.micro_batches - 1);
  if (workload.micro_batches > 1 && mesh.data > 1) accumulate_earlier = micro_batch(0);
  apply = on_one_device([&](Graph& graph) { graphs.BuildApply(graph); });
}

models::BatchShape MicroBatchShape(const Workload& workload, const Mesh& mesh) {
  models::BatchShape shape = workload.shape;
  shape.rows = RoundUp(CeilDiv(shape.rows, workload.micro_batches), mesh.data);
  return shape;
}

std::vector<MeshOptions> PossibleMeshes(const Workload& workload, int devices) {
  const models::StackShape& shape = workload.model.shape();
  std::vector<MeshOptions> meshes;
  for (int ways = 1; ways <= devices; ++ways) {
    if (devices % ways != 0 || shape.num_heads % ways != 0 || shape.mlp_size % ways != 0) continue;
    for (const int zero : {0, 1, 3}) {
      if (zero == 0 || ways < devices) meshes.push_back({ways, zero});
    }
  }
  return meshes;
}

std::vector<std::string> MeshNotes(const Workload& workload, const Placement& placement) {
  const Mesh mesh = MeshOf(placement.devices, placement.mesh);
  const models::StackShape& shape = workload.model.shape();
  std::vector<std::string> notes;
  const auto check = [&](const char* what, int64_t size, int ways, const char* kept) {
    if (size % ways == 0) return;
    notes.push_back(fmt::format("the {}, {}, does not divide by {}, so every device holds {}", what,
                                size, ways, kept));
  };
  if (placement.mesh.zero > 0 && mesh.data == 1 && mesh.model > 1)
    notes.emplace_back("--zero has no effect on one data shard");
  if (placement.mesh.zero > 0)
    check("width", shape.embed_size, mesh.data, "what ZeRO would spread");
  check("number of experts", shape.experts.count, mesh.data, "all of them");
  check("vocabulary's size", shape.vocab_size, mesh.model, "all the embeddings");
  return notes;
}

models::BatchShape TypicalShape(int64_t examples, double source_tokens, double target_tokens,
                                const data::PackingOptions& packing) {
  const data::Example typical{0, std::vector<int32_t>(std::lround(std::ceil(source_tokens)), 1),
                              std::vector<int32_t>(std::lround(std::ceil(target_tokens)), 1)};
  // A few rows show how they pack.
  const int64_t tried = std::min<int64_t>(examples, 256);
  const data::Batch batch = data::MakeBatch(std::vector(tried, typical), packing);
  models::BatchShape shape = models::BatchShape::Of(batch.features);
  shape.rows = BucketSize(CeilDiv((batch.placements.back().row + 1) * examples, tried));
  return shape;
}

}  // namespace pentad::jobs
