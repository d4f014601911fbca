#include <sys/stat.h>

#include <fstream>
#include <numeric>

#include "backends/catalogue.h"
#include "backends/reference/reference_backend.h"
#include "backends/xla/kernel_probe.h"
#include "backends/xla/pjrt/device_order.h"
#include "backends/xla/xla_devices.h"
#include "base/protobuf.h"
#include "graph/autodiff.h"
#include "graph/primitives.h"
#include "graph/probes.h"
#include "runtime/mesh_backend.h"
#include "support/plugin.h"
#include "support/tensors.h"

namespace pentad::xla {
namespace {

using ::testing::AllOf;
using testing::CaseBuilder;
using ::testing::HasSubstr;

std::shared_ptr<XlaDevices> OpenCpu(XlaOptions options = {}) {
  options.plugin = {"cpu", testing::CpuPlugin()};
  return XlaDevices::Open(options);
}

class Xla : public ::testing::Test {
 protected:
  void SetUp() override { PENTAD_SKIP_WITHOUT_PLUGIN(); }
};

TEST_F(Xla, PassesTheWholeCatalogue) {
  const auto backend = MakeMeshBackend(OpenCpu(), {});
  for (const testing::OpCase& op_case : testing::Catalogue()) {
    CaseBuilder b(DType::kF32);
    BuildCase(op_case, b);
    const TensorMap actual = RunOnce(*backend, b);
    for (const auto& [name, tensor] : RunOnce(*MakeReferenceBackend(), b)) {
      EXPECT_TRUE(testing::Agrees(actual.at(name), tensor, 3e-5)) << op_case.name << ": " << name;
    }
  }
}

void BuildSwapAndCount(Graph& graph) {
  const Type type{DType::kF32, {{"n", 2}}};
  const Value a = graph.Variable("a", type), b = graph.Variable("b", type);
  graph.Assign("a", b);
  graph.Assign("b", a + graph.Input("step", {}));
  graph.Assign("copy", a);
  graph.Output("sum", SumAll(a));
}

TEST_F(Xla, KeepsStateOnTheDeviceAndRunsAhead) {
  const auto backend = MakeMeshBackend(OpenCpu(), {});
  Graph graph;
  BuildSwapAndCount(graph);
  const auto program = backend->Compile(graph, {});
  TensorMap inputs = {{"step", Tensor::Scalar(10.0F)}};
  EXPECT_THAT(testing::MessageOf<Error>([&] { program->Run(inputs); }),
              HasSubstr("variable a has no value"));
  backend->SetVariable("a", Tensor::Of<float>({2}, {1, 2}));
  backend->SetVariable("b", Tensor::Of<float>({2}, {3, 4}));
  const PendingOutputs first = program->Start(inputs);
  SetScalar<float>(inputs, "step", 100);
  const PendingOutputs second = program->Start(inputs);
  EXPECT_EQ(second().at("sum").scalar<float>(), 7);
  EXPECT_EQ(first().at("sum").scalar<float>(), 3);
  EXPECT_THAT(backend->GetVariable("a").ToDoubles(), ::testing::ElementsAre(11, 12));
  EXPECT_THAT(backend->GetVariable("b").ToDoubles(), ::testing::ElementsAre(103, 104));
  EXPECT_THAT(backend->GetVariable("copy").ToDoubles(), ::testing::ElementsAre(3, 4));
  EXPECT_THAT(WriteModule(graph, {}).text, ::testing::ContainsRegex("(tf.aliasing_output.*){3}"));
}

// Only large arrays reach the libraries in which these can go wrong.
TEST_F(Xla, SeesWeightsThatWereUpdatedInPlaceAndSumsLongRunsWell) {
  const auto backend = MakeMeshBackend(OpenCpu(), {});
  const Type x{DType::kF32, {{"batch", 2048}, {"k", 512}}},
      w{DType::kF32, {{"k", 512}, {"n", 512}}};
  Graph forward, update;
  const Value rows = forward.Variable("x", x);
  forward.Output("largest", ReduceMax(Dot(rows, forward.Variable("w", w), {"k"}), {"batch", "n"}));
  forward.Output("squares", Dot(rows, rows, {"batch", "k"}));
  update.Assign("w", update.Variable("w", w) + 1);
  backend->SetVariable("x",
                       Tensor::Of(ShapeOf(x.dims), std::vector<float>(ElementCount(x.dims), 0.1F)));
  backend->SetVariable("w", Tensor(DType::kF32, ShapeOf(w.dims)));
  const auto read = backend->Compile(forward, {}), change = backend->Compile(update, {});
  for (int step = 0; step < 3; ++step) {
    const TensorMap& outputs = read->Run({});
    EXPECT_NEAR(outputs.at("largest").scalar<float>(), 51.2 * step, 1e-2);
    // The order of the sums depends on the processor. Summed straight in 16 lanes, it is off by 5.
    EXPECT_NEAR(outputs.at("squares").scalar<float>(), 10485.76, 1);
    change->Run({});
  }
}

TEST_F(Xla, CompilesNothingOnASecondStartUnlessTheCacheIsDamaged) {
  const testing::TempDir folder;
  CaseBuilder b(DType::kF32);
  b.graph.Output("y", Tanh(b.Reals({{"n", 5}})));
  const Tensor expected = RunOnce(*MakeReferenceBackend(), b).at("y");
  // A program that is compiled takes the place of the cache's file.
  ino_t last_file = 0;
  const auto compilations = [&] {
    const auto devices = OpenCpu({.plugin = {}, .cache = folder.path() / "xla"});
    EXPECT_TRUE(testing::Agrees(RunOnce(*MakeMeshBackend(devices, {}), b).at("y"), expected, 1e-6));
    struct stat file {};
    stat(std::filesystem::directory_iterator(folder.path() / "xla")->path().c_str(), &file);
    return std::exchange(last_file, file.st_ino) == file.st_ino ? 0 : 1;
  };
  EXPECT_EQ(compilations(), 1);
  EXPECT_EQ(compilations(), 0);
  EXPECT_EQ(status(folder.path() / "xla").permissions(), std::filesystem::perms::owner_all);
  std::ofstream(std::filesystem::directory_iterator(folder.path() / "xla")->path(), std::ios::app)
      << "x";
  EXPECT_EQ(compilations(), 1);
  EXPECT_EQ(compilations(), 0);
}

TEST_F(Xla, MultipliesInBf16WithoutOverflow) {
  CaseBuilder b(DType::kF32);
  const Value x = b.Given({DType::kF32, {{"batch", 1}, {"k", 2}}}, {70000, 1.001});
  b.graph.Output("y", Dot(x, b.Given({DType::kF32, {{"k", 2}, {"n", 2}}}, {2, 0, 0, 1}), {"k"}));
  const auto backend = MakeMeshBackend(OpenCpu({.plugin = {}, .precision = Precision::kBf16}), {});
  EXPECT_THAT(RunOnce(*backend, b).at("y").ToDoubles(), ::testing::ElementsAre(140288, 1));
}

TEST_F(Xla, DecodesFromRoundedCopiesThatFollowTheWeights) {
  const auto backend = MakeMeshBackend(OpenCpu({.plugin = {}, .precision = Precision::kBf16}), {});
  const Dim k{"k", 2};
  const Type weights{DType::kF32, {k, {"n", 1}}},
      cache{DType::kF32, {{"cache_entry", 3}, {"n", 1}}};
  Graph step, update;
  const Value x = step.Input("x", {DType::kF32, {{"batch", 1}, k}});
  const Value y = Dot(x, step.Variable("w", weights), {"k"});
  const Value stored = Scatter(ScatterMode::kReplace, step.Variable("cache", cache),
                               step.Input("entry", {DType::kI32, {{"batch", 1}}}), y);
  step.Assign("cache", stored);
  step.Output("cache", stored);
  update.Assign("w", update.Variable("w", weights) + 1);
  backend->SetVariable("w", Tensor::Of<float>({2, 1}, {1.001, 2}));
  backend->SetZeros("cache", {DType::kF32, {3, 1}});
  const auto decode = backend->Compile(step, {.for_inference = true});
  const auto run = [&](int32_t entry) {
    return decode
        ->Run({{"x", Tensor::Of<float>({1, 2}, {1, 1})},
               {"entry", Tensor::Of<int32_t>({1}, {entry})}})
        .at("cache")
        .ToDoubles();
  };
  EXPECT_THAT(run(0), ::testing::ElementsAre(3, 0, 0));
  EXPECT_EQ(backend->GetVariable("w").elements<float>()[0], 1.001F);
  backend->Compile(update, {})->Run({});
  EXPECT_THAT(run(1), ::testing::ElementsAre(3, 5, 0));
  backend->SetVariable("w", Tensor::Of<float>({2, 1}, {4, 4}));
  EXPECT_THAT(run(2), ::testing::ElementsAre(3, 5, 8));

  backend->LengthenVariable("cache", 5);
  Graph read;
  read.Output("cache", read.Variable("cache", {DType::kF32, {{"cache_entry", 5}, {"n", 1}}}));
  EXPECT_THAT(backend->Compile(read, {})->Run({}).at("cache").ToDoubles(),
              ::testing::ElementsAre(3, 5, 8, 0, 0));
}

// The real plugin reads the custom calls, and then has nothing to run them with.
TEST_F(Xla, NamesTheLayerWhenThePluginLacksTriton) {
  CaseBuilder b(DType::kF32);
  const TokenPlaces tokens = b.Tokens({"length", 4}, {{3, 1}});
  const Value x = Tanh(
      b.Reals({{"batch", 1}, {"length", 4}, {"heads", 2}, {"kv", 8}}).In("encoder/layers_0/mlp"));
  const Value y = Attention({x, x, x.In("encoder/layers_1/attention"), tokens, tokens}, {});
  b.graph.Output("y", Gradients(SumAll(y * y), {b.reals[0].second})[0]);
  const auto backend = MakeMeshBackend(OpenCpu({.plugin = {}, .fused_kernels = true}), {});
  EXPECT_THAT(
      testing::MessageOf<Error>([&] { RunOnce(*backend, b); }),
      AllOf(HasSubstr("at Attention in encoder/layers_1/attention"),
            HasSubstr("f32[batch=1, length=4, heads=2, kv=8]"), HasSubstr("xla.gpu.triton")));
}

TEST_F(Xla, TrustsFusedAttentionOnlyAfterAProbe) {
  const auto probe = [](const std::function<void(TensorMap&)>& as_fused) {
    return ProbeFusedKernels([&](const Graph& graph, const TensorMap& inputs, bool fused) {
      const XlaOptions options{
          .plugin = {}, .precision = Precision::kBf16, .fused_kernels = fused && !as_fused};
      TensorMap outputs = MakeMeshBackend(OpenCpu(options), {})->Compile(graph, {})->Run(inputs);
      if (fused) as_fused(outputs);
      return outputs;
    });
  };
  EXPECT_EQ(probe([](TensorMap&) {}), "");
  EXPECT_THAT(probe({}), HasSubstr("xla.gpu.triton"));
  EXPECT_EQ(
      probe([](TensorMap& outputs) { outputs.at("cross-attention").elements<float>()[0] = 99; }),
      "its cross-attention is wrong");
}

TEST_F(Xla, PartsFromTheReferenceAtTheFirstProductInBf16) {
  CaseBuilder b(DType::kF32);
  const Value x = Tanh(b.Reals({{"batch", 3}, {"k", 5}}).In("first"));
  b.graph.Output("y", Exp(Dot(x, b.Reals({{"k", 5}, {"n", 2}}).In("second"), {"k"}).In("third")));
  const ProbedGraph probed(b.graph);
  const TensorMap expected = MakeReferenceBackend()->Compile(probed.graph(), {})->Run(b.inputs);
  const auto difference = [&](Precision precision) {
    const auto backend = MakeMeshBackend(OpenCpu({.plugin = {}, .precision = precision}), {});
    return probed.FirstDifference(backend->Compile(probed.graph(), {})->Run(b.inputs), expected,
                                  1e-5);
  };
  EXPECT_EQ(difference(Precision::kF32), std::nullopt);
  EXPECT_THAT(difference(Precision::kBf16).value_or(""), ::testing::StartsWith("Dot in second"));
}

std::string_view FieldOf(std::string_view message, int number) {
  for (protobuf::Reader reader(message); const auto field = reader.Next();) {
    if (field->number == number) return field->payload;
  }
  return {};
}

TEST(DeviceAssignment, FollowsNumbersWhenIdsComeShuffledAndSparse) {
  for (const int hosts : {4, 16}) {
    Random random(hosts);
    // Later hosts have lower ids, and as text 100 would come before 98.
    const auto id_of = [&](int host, int local) {
      return (hosts - host) * 90 + local * local + local;
    };
    std::vector<PluginDevice> devices;
    for (int i = 0; i < hosts * 8; ++i) devices.push_back({id_of(i / 8, i % 8), i / 8 * 3});
    random.Shuffle(devices);
    const std::vector<DeviceId> ids = PutInOrder(devices);
    const std::string options = EncodeCompileOptions(devices, {});
    std::string_view replicas = FieldOf(FieldOf(FieldOf(FieldOf(options, 3), 9), 3), 1);
    for (int i = 0; i < hosts * 8; ++i) {
      EXPECT_EQ(ids[i], (DeviceId{i / 8, i % 8}));
      EXPECT_EQ(protobuf::TakeVarint(replicas), id_of(i / 8, i % 8));
    }
    EXPECT_TRUE(replicas.empty());
  }
}

TEST(DeviceAssignment, StepsFromNeighbourToNeighbourInATorus) {
  // Hosts of 2 x 2 chips in a 4 x 6 x 2 slice, with indices and ids in no order.
  Random random(1);
  std::vector<int> indices(12), numbers(48);
  std::iota(indices.begin(), indices.end(), 0);
  std::iota(numbers.begin(), numbers.end(), 0);
  random.Shuffle(indices);
  random.Shuffle(numbers);
  std::vector<PluginDevice> devices;
  for (int i = 0; i < 48; ++i) {
    const int x = i % 4, y = i / 4 % 6, z = i / 24;
    devices.push_back({.id = numbers[i],
                       .process = indices[z * 6 + y / 2 * 2 + x / 2],
                       .torus_place = {0, z, y, x, 0}});
  }
  const std::vector<DeviceId> ids = PutInOrder(devices);
  const auto hops = [&](int a, int b) {
    int64_t sum = 0;
    for (int axis = 1; axis < 4; ++axis)
      sum += std::abs(devices[a].torus_place[axis] - devices[b].torus_place[axis]);
    return sum;
  };
  for (int i = 0; i < 48; ++i) {
    EXPECT_EQ(ids[i], (DeviceId{i / 4, i % 4}));
    // A host's chips are a ring, and the next host adjoins it.
    EXPECT_EQ(hops(i, i / 4 * 4 + (i + 1) % 4), 1) << i;
    if (i >= 4) {
      EXPECT_LE(hops(i, i - 4), 2) << i;
    }
  }
}

}  // namespace
}  // namespace pentad::xla
