#include <nlohmann/json.hpp>

#include "backends/cpu/cpu_backend.h"
#include "base/files.h"
#include "base/random.h"
#include "graph/composites/log_sum_exp.h"
#include "graph/primitives.h"
#include "support/files.h"
#include "support/tensors.h"

namespace pentad::testing {
namespace {

// Looks two words up in a table, and multiplies them by it.
struct TiedTable {
  explicit TiedTable(const CpuOptions& options) : backend(MakeCpuBackend(options)) {
    Random random(1);
    for (float& element : table.elements<float>()) element = static_cast<float>(random.Normal());
    const auto memory = std::make_shared<Tensor>(table.Clone());
    given = memory;
    backend->SetVariable(
        "table", Tensor::Over(DType::kF32, table.shape(), {memory, memory->bytes().data()}));
    const Value variable = graph.Variable("table", {DType::kF32, {{"word", 1100}, {"embed", 70}}});
    const Value words = Gather(variable, graph.Input("ids", {DType::kI32, {{"row", 2}}}));
    graph.Output("logits", Dot(words.In("decoder/layers_3/\"head\""), variable, {"embed"}));
  }

  Tensor Logits(bool for_inference, bool approximate = false) const {
    const TensorMap inputs = {{"ids", Tensor::Of<int32_t>({2}, {1099, 17})}};
    return backend->Compile(graph, {for_inference, approximate})->Run(inputs).at("logits");
  }

  Tensor table{DType::kF32, {1100, 70}};
  std::weak_ptr<Tensor> given;
  Graph graph;
  std::unique_ptr<Backend> backend;
};

TEST(Inference, LetsPackedWeightsGoAndRebuildsThemExactly) {
  const TiedTable rig({.threads = 2});
  const Tensor packed = rig.Logits(true);
  EXPECT_TRUE(rig.given.expired());
  EXPECT_TRUE(SameBits(rig.backend->GetVariable("table"), rig.table));
  EXPECT_TRUE(SameBits(rig.Logits(false), packed));
}

TEST(Inference, Int8IsCloseAndLeavesOtherProgramsInF32) {
  const TiedTable rig({.threads = 2, .quantize = true});
  const Tensor exact = rig.Logits(false), quantized = rig.Logits(true);
  EXPECT_GT(Distance(quantized, exact), 0);
  EXPECT_LT(Distance(quantized, exact), 0.025 * NormOf(exact));
  EXPECT_TRUE(SameBits(rig.Logits(false), exact));
}

TEST(Inference, AnApproximateProgramNeverTakesThePlaceOfTheWeights) {
  for (const bool comes_first : {false, true}) {
    const TiedTable rig({.threads = 2});
    const Tensor exact = TiedTable({.threads = 2}).Logits(true);
    if (!comes_first) rig.Logits(true);
    const Tensor rough = rig.Logits(true, true);
    EXPECT_GT(Distance(rough, exact), 0);
    EXPECT_LT(Distance(rough, exact), 0.025 * NormOf(exact));
    EXPECT_TRUE(SameBits(rig.Logits(true), exact));
    EXPECT_TRUE(SameBits(rig.backend->GetVariable("table"), rig.table));
  }
}

TEST(Inference, WeightsThatWereLoadedNarrowMayBeReplacedByAnyOthers) {
  const TiedTable plain({.threads = 2}), rig({.threads = 2});
  const Tensor rounded = rig.table.Clone();
  for (float& element : rounded.elements<float>()) element = std::round(8 * element) / 8;
  cpu::PackedShapes shapes;
  cpu::AddPackedShapes(rig.graph, false, shapes);
  ASSERT_THAT(SetPackedWeights(*rig.backend, shapes, Lazy({{"table", rounded}})),
              ::testing::ElementsAre("table"));
  plain.backend->SetVariable("table", rounded.Clone());
  EXPECT_TRUE(SameBits(rig.Logits(true), plain.Logits(true)));
  EXPECT_TRUE(SameBits(rig.backend->GetVariable("table"), rounded));
  rig.backend->SetVariable("table", rig.table.Clone());
  EXPECT_TRUE(SameBits(rig.Logits(true), TiedTable({.threads = 2}).Logits(true)));
}

// Whole numbers that fill the levels survive rounding, which leaves only that of the input.
TEST(Inference, Int8RanksTheBestWordsByTheirUnroundedInput) {
  constexpr int64_t kWords = 1100, kWidth = 70, kBest = 4;
  Random random(2);
  Tensor table(DType::kF32, {kWords, kWidth}), input(DType::kF32, {1, kWidth});
  for (float& element : table.elements<float>())
    element = static_cast<float>(std::round(8 * random.Normal()));
  for (int64_t word = 0; word < kWords; ++word) table.elements<float>()[word * kWidth] = 127;
  for (float& element : input.elements<float>()) element = static_cast<float>(random.Normal());
  Graph graph;
  const Value logits =
      Dot(graph.Input("input", {DType::kF32, {{"row", 1}, {"embed", kWidth}}}),
          graph.Variable("table", {DType::kF32, {{"word", kWords}, {"embed", kWidth}}}), {"embed"});
  const Ranking best = TopK(logits, {"best", kBest});
  graph.Output("ids", best.indices);
  graph.Output("scores", best.values - LogSumExp(logits));
  const auto rank = [&](bool quantize) {
    const auto backend = MakeCpuBackend({.threads = 2, .quantize = quantize});
    backend->SetVariable("table", table.Clone());
    return backend->Compile(graph, {true})->Run({{"input", input}});
  };
  const TensorMap exact = rank(false), quantized = rank(true);
  EXPECT_TRUE(SameBits(quantized.at("ids"), exact.at("ids")));
  const auto want = exact.at("scores").ToDoubles(), got = quantized.at("scores").ToDoubles();
  for (int64_t i = 1; i < kBest; ++i) EXPECT_NEAR(got[i] - got[0], want[i] - want[0], 1e-3);
}

TEST(Profile, NamesOpsAndLayersAndWritesATrace) {
  const TempDir folder;
  ::testing::internal::CaptureStderr();
  TiedTable({.threads = 2, .profile = folder.path() / "trace.json"}).Logits(true);
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              ::testing::ContainsRegex("% +[0-9.]+  decoder/layers_\\*/\"head\""));
  const auto events =
      nlohmann::json::parse(ReadFile(folder.path() / "trace.json")).at("traceEvents");
  EXPECT_EQ(events.back().at("name"), "Dot decoder/layers_3/\"head\"");
  EXPECT_GT(events.back().at("dur"), 0);
  EXPECT_THROW(MakeCpuBackend({.profile = folder.path() / "no/such/folder"}), InputError);
}

}  // namespace
}  // namespace pentad::testing
