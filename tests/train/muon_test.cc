#include "optim/muon.h"

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "base/random.h"
#include "checkpoint/safetensors.h"
#include "graph/axes.h"
#include "graph/composites/orthogonalize.h"
#include "graph/primitives.h"
#include "support/files.h"
#include "support/tensors.h"

namespace pentad::optim {
namespace {

using testing::Distance;

void ExpectPyTorchsMuon(Backend& backend) {
  const TensorMap golden =
      checkpoint::OpenSafetensors(testing::GoldenFile("muon.safetensors")).FetchAll();
  const Dim embed{axis::kEmbed, 8};
  const NamedTypes types = {
      {"wide", {DType::kF32, {embed, {axis::kHeads, 4}, {axis::kHeadFeature, 6}}}},
      {"tall", {DType::kF32, {{axis::kMlp, 24}, embed}}},
      {"table", {DType::kF32, {{axis::kVocab, 12}, embed}}}};
  const auto stored = [&](const std::string& group, const std::string& name) {
    return golden.at(group + '/' + name).Clone().Reshaped(ShapeOf(types.at(name).dims));
  };
  MuonOptions options{.momentum = 0.95, .update_size = 0.2};
  options.adam = {.constants = {0.9, 0.98, 1e-9}, .weight_decay = 0.3};
  const auto muon = MakeMuon(options);
  Graph graph;
  std::vector<Trainable> trainables;
  for (const auto& [name, type] : types) {
    backend.SetVariable(name, stored("before", name));
    SetVariablesOrZeros(backend, muon->StateFor(name, type), {});
    trainables.push_back({name, graph.Input("gradient/" + name, type), true});
  }
  const Value enabled = graph.Input("enabled", {DType::kI32, {}});
  muon->BuildUpdate(trainables, ScalarLike(trainables[0].gradient, 1), enabled);
  const auto update = backend.Compile(graph, {});
  for (int step = 1; step <= 6; ++step) {
    // A step that is skipped must leave no trace, whatever its gradients.
    for (const int32_t is_taken : {0, 1}) {
      TensorMap inputs;
      SetScalar<int32_t>(inputs, "enabled", is_taken);
      muon->FeedStep(step, 0.01, inputs);
      for (const auto& [name, type] : types) {
        const Tensor& gradient = inputs["gradient/" + name] =
            stored(fmt::format("gradient_{}", step), name);
        if (is_taken == 0) gradient.elements<float>()[0] = NAN;
      }
      update->Run(inputs);
    }
  }
  for (const auto& [name, type] : types) {
    const double moved = Distance(stored("after", name), stored("before", name));
    EXPECT_LT(Distance(backend.GetVariable(name), stored("after", name)) / moved,
              name == "table" ? 1e-4 : 0.05)
        << name;
  }
}

TEST(Muon, TakesPyTorchsStepsWithinTheRoughnessOfItsIteration) {
  ExpectPyTorchsMuon(*MakeCpuBackend(2));
  ExpectPyTorchsMuon(*MakeReferenceBackend());
}

TEST(Muon, OrthogonalisesAtAnyScaleAndLeavesZerosAlone) {
  const auto backend = MakeCpuBackend(2);
  for (const double scale : {0.0, 1e-9, 1.0, 1e9}) {
    Random random(1);
    const Dim rows{"rows", 70}, columns{"columns", 200};
    const Tensor x(DType::kF32, {rows.size, columns.size});
    for (float& element : x.elements<float>())
      element = static_cast<float>(scale * random.Normal());
    Graph graph;
    const Value result = Orthogonalize(graph.Input("x", {DType::kF32, {rows, columns}}));
    graph.Output("gram", Dot(result, Rename(result, "rows", "twin"), {"columns"}));
    const std::vector<double> gram =
        backend->Compile(graph, {})->Run({{"x", x}}).at("gram").ToDoubles();
    for (int64_t i = 0; i < std::ssize(gram); ++i)
      ASSERT_NEAR(gram[i], scale > 0 && i / rows.size == i % rows.size ? 1 : 0, 0.1) << scale;
  }
}

}  // namespace
}  // namespace pentad::optim
