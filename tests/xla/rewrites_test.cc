#include "backends/catalogue.h"
#include "backends/reference/reference_backend.h"
#include "backends/xla/executables.h"
#include "backends/xla/program.h"
#include "backends/xla/xla_devices.h"
#include "graph/autodiff.h"
#include "graph/composites/log_sum_exp.h"
#include "graph/composites/projection_loss.h"
#include "graph/primitives.h"
#include "runtime/mesh_backend.h"
#include "support/plugin.h"
#include "support/tensors.h"

namespace pentad::xla {
namespace {

using testing::CaseBuilder;

int64_t CountOf(std::string_view word, std::string_view text) {
  int64_t count = 0;
  for (size_t at = 0; (at = text.find(word, at)) != std::string_view::npos; ++at) ++count;
  return count;
}

class Rewrites : public ::testing::Test {
 protected:
  void SetUp() override { PENTAD_SKIP_WITHOUT_PLUGIN(); }

  // On the CPU plugin, but with what only other platforms are given.
  static TensorMap RunOn(const CaseBuilder& b, ModuleOptions options,
                         bool tuple_arguments = false) {
    const Client client(Plugin::Load(testing::CpuPlugin()), {}, nullptr);
    DeviceVariables variables(client, {});
    options.flat_buffers = true;
    Module module = WriteModule(b.graph, options);
    ExecutableHandle executable = client.Compile(
        module.text,
        EncodeCompileOptions(std::span(client.devices()).first(1), {}, tuple_arguments));
    return MakeProgram(client, variables, std::move(module), options, std::move(executable))
        ->Start({&b.inputs, 1})(0);
  }
};

TEST_F(Rewrites, TupledArgumentsGiveTheReferencesResults) {
  CaseBuilder b(DType::kF32);
  BuildCase(*std::ranges::find(testing::Catalogue(), "RoutedDot", &testing::OpCase::name), b);
  const TensorMap actual = RunOn(b, {}, true);
  for (const auto& [name, tensor] : RunOnce(*MakeReferenceBackend(), b))
    EXPECT_TRUE(testing::Agrees(actual.at(name), tensor, 3e-5)) << name;
}

TEST_F(Rewrites, ALossInChunksIsTheWholeLoss) {
  const Dims tokens = {{"batch", 3}, {"length", 700}};
  const Dim embed{"embed", 4}, vocab{"vocab", 20000};
  CaseBuilder b(DType::kF32);
  const Values x = {b.Reals(Joined(tokens, {embed})), b.Reals({embed, vocab}), b.Reals({vocab})};
  std::vector<double> ids(ElementCount(tokens));
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = static_cast<double>(i * 7919 % vocab.size);
  const Value labels = b.Given({DType::kI32, tokens}, ids), weights = b.Reals(tokens);
  const Value logits = Dot(x[0], x[1], {"embed"}) + x[2];
  const Value losses[] = {
      ProjectionLoss(x[0], x[1], labels, {}, x[2]),
      LogSumExp(logits) -
          ReduceSum(Select(Equal(labels, Iota(labels, vocab)), logits, 0), {"vocab"})};
  for (int way = 0; way < 2; ++way) {
    b.graph.Output(fmt::format("3 by {}", way), losses[way]);
    const Values gradients = Gradients(SumAll(losses[way] * weights), x);
    for (size_t i = 0; i < x.size(); ++i)
      b.graph.Output(fmt::format("{} by {}", i, way), gradients[i]);
  }
  // Of 1,056 and 1,044 tokens. The logits of each are computed once, for both passes.
  EXPECT_EQ(CountOf("(tensor<1056x4xf32>, tensor<4x20000xf32>) -> (tensor<1056x20000xf32>)",
                    WriteModule(b.graph, {}).text),
            1);
  const TensorMap results = RunOn(b, {});
  for (int i = 0; i < 4; ++i)
    EXPECT_TRUE(testing::Agrees(results.at(fmt::format("{} by 0", i)),
                                results.at(fmt::format("{} by 1", i)), 1e-4))
        << i;
}

TEST_F(Rewrites, LayersShareOneProductForTheirPositionBias) {
  CaseBuilder b(DType::kF32);
  const TokenPlaces tokens = b.Tokens({"length", 6}, {{4, 2}});
  const Value bias = b.Reals({{"distance", 7}, {"heads", 2}});
  Value x = b.Reals({{"batch", 1}, {"length", 6}, {"heads", 2}, {"kv", 4}});
  for (int layer = 0; layer < 3; ++layer)
    x = Attention({.query = x,
                   .key = x,
                   .value = x,
                   .query_places = tokens,
                   .key_places = tokens,
                   .bias = bias},
                  {});
  b.graph.Output("gradient", Gradients(SumAll(x * x), {bias})[0]);
  EXPECT_EQ(CountOf("\"stablehlo.scatter\"", WriteModule(b.graph, {}).text), 1);
  const std::string text = WriteModule(b.graph, {.for_tpu = true}).text;
  EXPECT_EQ(CountOf("stablehlo.scatter", text) + CountOf("stablehlo.gather", text), 0);
  EXPECT_EQ(CountOf("(tensor<6x6x7xf32>, ", text), 2);
  EXPECT_TRUE(testing::Agrees(RunOn(b, {.for_tpu = true}).at("gradient"),
                              RunOnce(*MakeReferenceBackend(), b).at("gradient"), 3e-5));
}

}  // namespace
}  // namespace pentad::xla
