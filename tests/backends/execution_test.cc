#include <atomic>
#include <cstdlib>

#include "backends/catalogue.h"
#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "graph/autodiff.h"
#include "graph/composites/norm.h"
#include "graph/composites/projection_loss.h"
#include "graph/primitives.h"
#include "support/files.h"
#include "support/tensors.h"

namespace {
std::atomic<int64_t> allocations = 0;
}

void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void* operator new(size_t bytes, const std::nothrow_t&) noexcept { return std::malloc(bytes); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace pentad::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::unique_ptr<Backend>> BothBackends() {
  std::vector<std::unique_ptr<Backend>> backends;
  backends.push_back(MakeReferenceBackend());
  backends.push_back(MakeCpuBackend(3));
  return backends;
}

TEST(Execution, PrimitivesGiveValuesWorkedOutByHand) {
  CaseBuilder b(DType::kF32);
  const Value x = b.Given({DType::kF32, {{"row", 2}, {"column", 3}}}, {1, 2, 3, 4, 6, 5});
  const Value v = b.Given({DType::kF32, {{"column", 3}}}, {1, 0, -1});
  b.graph.Output("dot", Dot(x, v, {"column"}));
  b.graph.Output("transposed", Broadcast(x, {{"column", 3}, {"row", 2}}));
  b.graph.Output("largest", ReduceMax(x, {"row"}));
  b.graph.Output("gathered", Gather(x, b.Given({DType::kI32, {{"i", 2}}}, {1, 2})));
  b.graph.Output("ranks", TopK(x, {"best", 2}).indices);
  b.graph.Output("bits", FoldIn(b.Given({DType::kU32, {}}, {4e9}), Iota(x, {"counter", 2})));
  for (const auto& backend : BothBackends()) {
    const auto program = backend->Compile(b.graph, {});
    const TensorMap& outputs = program->Run(b.inputs);
    EXPECT_THAT(outputs.at("dot").ToDoubles(), ElementsAre(-2, -1));
    EXPECT_THAT(outputs.at("transposed").ToDoubles(), ElementsAre(1, 4, 2, 6, 3, 5));
    EXPECT_THAT(outputs.at("largest").ToDoubles(), ElementsAre(4, 6, 5));
    EXPECT_THAT(outputs.at("gathered").ToDoubles(), ElementsAre(4, 6, 5, 0, 0, 0));
    EXPECT_THAT(outputs.at("ranks").ToDoubles(), ElementsAre(2, 1, 1, 2));
    EXPECT_THAT(outputs.at("bits").ToDoubles(),
                ElementsAre(FoldIn(4000000000U, 0), FoldIn(4000000000U, 1)));
  }
}

TEST(Execution, DropoutKeepsTheMeanAndLayersDrawIndependently) {
  CaseBuilder b(DType::kF32);
  const Value ones = b.Reals({{"row", 200}, {"column", 500}}, 1, 1);
  const Value keys = Convert(Iota(ones, {"row", 200}), DType::kU32);
  const Value first = Dropout(ones, keys, {0.1, 1}), second = Dropout(ones, keys, {0.1, 2});
  b.graph.Output("mean", ReduceMean(first, {"row", "column"}));
  b.graph.Output("both_dropped",
                 ReduceMean(Convert(Equal(first + second, 0), DType::kF32), {"row", "column"}));
  const TensorMap outputs = RunOnce(*MakeCpuBackend(2), b);
  EXPECT_NEAR(outputs.at("mean").scalar<float>(), 1, 0.005);
  EXPECT_NEAR(outputs.at("both_dropped").scalar<float>(), 0.01, 0.0015);
}

// Chains of random ops that read and assign variables, to shake the schedule and the memory plan.
void BuildRandomProgram(CaseBuilder& b, Random& random, const Dims& dims) {
  Values values = {b.Reals(dims)};
  for (const char* name : {"u", "v", "w"})
    values.push_back(b.graph.Variable(name, {DType::kF32, dims}));
  const Value weights = b.Reals({{"in", dims[1].size}, dims[1]}, -0.1, 0.1);
  const auto pick = [&] {
    const uint64_t reach = random.Below(3) == 0 ? values.size() : 3;
    return values[values.size() - 1 - random.Below(reach)];
  };
  for (uint64_t count = random.Below(14); count > 0; --count) {
    const Value x = pick(), y = pick();
    const Values choices = {x * y,
                            x - y,
                            Tanh(x),
                            y + Dot(Rename(x, "column", "in"), weights, {"in"}),
                            x - ReduceMean(y, {"row"}),
                            x * ReduceMean(y, {"column"}),
                            Scatter(ScatterMode::kAdd, x, Iota(x, dims[0]) - 7, y)};
    values.push_back(choices[random.Below(choices.size())]);
  }
  b.graph.Output("result", pick());
  for (const char* name : {"u", "v", "w"}) {
    if (random.Below(4) > 0) b.graph.Assign(name, pick());
  }
}

TEST(Execution, RandomProgramsWithVariablesAgree) {
  const Dims dims = {{"row", 230}, {"column", 20}};
  for (uint64_t seed = 0; seed < 150; ++seed) {
    Random random(seed);
    CaseBuilder b(DType::kF32);
    BuildRandomProgram(b, random, dims);
    std::vector<TensorMap> results;
    for (const auto& backend : BothBackends()) {
      Random values(seed);
      for (const char* name : {"u", "v", "w"}) {
        const Tensor tensor(DType::kF32, ShapeOf(dims));
        for (float& element : tensor.elements<float>())
          element = static_cast<float>(values.Uniform());
        backend->SetVariable(name, tensor);
      }
      results.push_back(RunOnce(*backend, b));
      for (const char* name : {"u", "v", "w"}) results.back()[name] = backend->GetVariable(name);
    }
    for (const auto& [name, expected] : results[0]) {
      ASSERT_LE(Distance(results[1].at(name), expected), 1e-4 * (1 + NormOf(expected)))
          << name << " with seed " << seed;
    }
  }
}

constexpr int64_t kSide = 256, kSquareBytes = kSide * kSide * sizeof(float);
Type Square() { return {DType::kF32, {{"row", kSide}, {"column", kSide}}}; }

TEST(Execution, AnUpdateHoldsNoCopyOfItsVariable) {
  Graph graph;
  const Value before = graph.Variable("w", Square());
  graph.Assign("w", Select(graph.Input("enabled", {DType::kI32, {}}),
                           before - graph.Input("gradient", Square()) * 0.1, before));
  EXPECT_LT(MakeCpuBackend(2)->Compile(graph, {})->temporary_bytes(), kSquareBytes / 2);
}

TEST(Execution, AVariableLendsItsMemoryUntilItIsWritten) {
  Graph graph;
  const Value x = graph.Input("x", Square()), held = Tanh(x);
  const Value spread = ReduceMax(held - ReduceMean(held, {"row"}), {"row"});
  graph.Output("spread", spread);
  EXPECT_GE(MakeCpuBackend(1)->Compile(graph, {})->temporary_bytes(), kSquareBytes);
  graph.Assign("later", x * spread);
  EXPECT_LT(MakeCpuBackend(1)->Compile(graph, {})->temporary_bytes(), kSquareBytes / 2);
}

TEST(Execution, InferenceSeesWeightsThatAnotherProgramChanged) {
  const Type type{DType::kF32, {{"in", 1}, {"out", 1}}};
  Graph apply, grow;
  apply.Output("y", Dot(apply.Input("x", {DType::kF32, {{"row", 1}, {"in", 1}}}),
                        apply.Variable("w", type), {"in"}));
  grow.Assign("w", grow.Variable("w", type) + 1);
  const auto backend = MakeCpuBackend(1);
  backend->SetVariable("w", Tensor::Of<float>({1, 1}, {2}));
  const auto infer = backend->Compile(apply, {.for_inference = true});
  const TensorMap inputs = {{"x", Tensor::Of<float>({1, 1}, {10})}};
  EXPECT_EQ(infer->Run(inputs).at("y").scalar<float>(), 20);
  backend->Compile(grow, {})->Run({});
  EXPECT_EQ(infer->Run(inputs).at("y").scalar<float>(), 30);
}

TEST(Execution, ASteadyCpuRunAllocatesNothing) {
  CaseBuilder b(DType::kF32);
  const TokenPlaces tokens = b.Tokens({"length", 60}, {{20, 30}, {60}, {9}});
  const Dims per_token = tokens.positions.dims();
  const Dim embed{"embed", 32};
  const Value w = b.Reals({embed, {"heads", 2}, {"feature", 16}});
  const Value x = Dot(b.Reals(Joined(per_token, {embed})), w, {"embed"});
  const Value y = Dot(Attention({x, x, x, tokens, tokens}, {}), w, {"heads", "feature"});
  const Value loss =
      ProjectionLoss(Norm(y, b.Reals({embed}), {}, {}), b.Reals({{"vocab", 300}, embed}),
                     b.Integers(per_token, 0, 300), {});
  b.graph.Assign("gradient", Gradients(b.Masked(loss), {w})[0]);
  const auto backend = MakeCpuBackend(2);
  const auto program = backend->Compile(b.graph, {});
  program->Run(b.inputs);
  const int64_t before = allocations;
  ASSERT_GT(before, 0);
  program->Run(b.inputs);
  EXPECT_EQ(allocations, before);
}

TEST(Execution, FaultsNameWhatIsWrong) {
  Graph graph;
  const Value x = graph.Input("x", {DType::kF32, {{"n", 2}}});
  graph.Output("y", x + graph.Variable("layer/bias", x.type()));
  for (const auto& backend : BothBackends()) {
    const auto program = backend->Compile(graph, {});
    EXPECT_THAT(MessageOf<Error>([&] {
                  program->Run({{"x", Tensor(DType::kF32, {3})}});
                }),
                HasSubstr("input x is f32[3], but the graph needs f32[n=2]"));
    EXPECT_THAT(MessageOf<Error>([&] {
                  program->Run({{"x", Tensor(DType::kF32, {2})}});
                }),
                HasSubstr("variable layer/bias (f32[n=2]) has no value"));
  }
  graph.Output("wide", Convert(x.In("encoder/mlp"), DType::kF64));
  EXPECT_THAT(MessageOf([&] { MakeCpuBackend(1)->Compile(graph, {}); }),
              AllOf(HasSubstr("Convert in encoder/mlp"), HasSubstr("--backend reference")));
}

}  // namespace
}  // namespace pentad::testing
