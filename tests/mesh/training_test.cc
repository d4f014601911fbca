#include "backends/cpu/cpu_backend.h"
#include "comm/world.h"
#include "decode/translator.h"
#include "eval/scorer.h"
#include "graph/primitives/collective.h"
#include "jobs/check/cost_model.h"
#include "mesh/four_devices.h"
#include "models/bart/architecture.h"
#include "models/t5/architecture.h"
#include "models/t5gemma/architecture.h"
#include "models/transformer/transformer.h"
#include "optim/adafactor.h"
#include "optim/adam.h"
#include "optim/muon.h"
#include "support/files.h"
#include "support/tensors.h"
#include "support/tiny_model.h"
#include "text/vocabulary_spec.h"
#include "train/trainer.h"

namespace pentad::testing {
namespace {

constexpr const char* kHiddenKernel = "encoder/layers_0/mlp/wi/kernel";
constexpr int64_t kMeshVocabulary = 40;

models::TransformerConfig MeshTransformer() {
  return {.shape = {kMeshVocabulary, 16, 4, 4, 24, 1, 1},
          .relative_buckets = 8,
          .dropout_rate = 0.1,
          .label_smoothing = 0.1};
}

// Eleven examples in rows of their own, so that no mesh divides them.
std::vector<data::Example> ExamplesOfStep(int64_t step, int count = 11) {
  Random random(step);
  std::vector<data::Example> examples;
  for (int i = 0; i < count; ++i) {
    examples.push_back({step * 100 + i,
                        RandomSentence(random, i == 0 ? 8 : 1 + random.Below(8), kMeshVocabulary),
                        RandomSentence(random, i == 0 ? 6 : 1 + random.Below(6), kMeshVocabulary)});
  }
  return examples;
}

data::GlobalBatch BatchOfStep(int64_t step, int parts) {
  data::GlobalBatch batch;
  for (int part = 0; part < parts; ++part)
    batch.Add(data::MakeBatch(ExamplesOfStep(step * parts + part, 6), {.pack = false}));
  return batch;
}

struct SpecOf : models::ModelSpec {
  SpecOf(const models::TransformerConfig& config)
      : SpecOf(static_cast<models::TransformerArchitecture*>(nullptr), config) {}
  SpecOf(const models::T5Config& config)
      : SpecOf(static_cast<models::T5Architecture*>(nullptr), config) {}

  SpecOf(const models::BartConfig& config)
      : SpecOf(static_cast<models::BartArchitecture*>(nullptr), config) {}
  SpecOf(const models::T5GemmaConfig& config)
      : SpecOf(static_cast<models::T5GemmaArchitecture*>(nullptr), config) {}

  template <typename Kind, typename Config>
  SpecOf(Kind* /*tag*/, const Config& config)
      : ModelSpec{Boxed<models::Architecture>::Make<Kind>()} {
    static_cast<Kind&>(*architecture).config = config;
  }
};

struct MeshCase {
  const char* name;
  MeshOptions mesh;
  SpecOf model;
  bool adafactor;
  int micro_batches;
  // Of the last device's variables.
  std::map<std::string, Shape> shapes;
  std::vector<int32_t> used_ids = {};
  bool muon = false;
};

std::vector<MeshCase> MeshCases() {
  const std::string hidden = kHiddenKernel, moment = "first_moment/" + hidden;
  models::TransformerConfig switched = MeshTransformer(), top_two = MeshTransformer(),
                            normalized = MeshTransformer(), rotary = MeshTransformer();
  rotary.rotary = rotary.qk_norm = true;
  switched.shape.experts = {4, 1, 1};
  // These are larger than a batch's slots, so the tokens go to them.
  models::TransformerConfig many = MeshTransformer();
  many.shape.experts = {16, 1, 1};
  top_two.shape.experts = {4, 2, 1};
  normalized.batch_norm = true;
  const models::T5Config t5{.shape = MeshTransformer().shape,
                            .mlp_activations = {Activation::kGeluTanh, Activation::kLinear},
                            .dropout_rate = 0.1,
                            .z_loss = 1e-4,
                            .rematerialize = true};
  const models::BartConfig marian{.shape = MeshTransformer().shape,
                                  .variant = models::BartVariant::kMarian,
                                  .logits_bias = true,
                                  .dropout_rate = 0.1,
                                  .attention_dropout_rate = 0.1};
  models::T5GemmaConfig gemma{.shape = MeshTransformer().shape,
                              .key_heads = 2,
                              .query_scalar = 4,
                              .encoder = {8, 4, 2, 6, 12, 6},
                              .window = 3,
                              .score_cap = 1,
                              .logit_cap = 2,
                              .dropout_rate = 0.1};
  gemma.shape.vocab_size = 3 * kMeshVocabulary;
  std::vector<int32_t> used(kMeshVocabulary);
  std::iota(used.begin(), used.end(), 0);
  return {
      {"DataParallel",
       {1, 0},
       {MeshTransformer()},
       false,
       1,
       {{hidden, {16, 24}}, {moment, {16, 24}}}},
      {"ZeroOne", {1, 1}, {MeshTransformer()}, false, 1, {{hidden, {16, 24}}, {moment, {4, 24}}}},
      {"ZeroThree", {1, 3}, {MeshTransformer()}, false, 1, {{hidden, {4, 24}}, {moment, {4, 24}}}},
      {"TwoByTwo",
       {2, 0},
       {MeshTransformer()},
       false,
       1,
       {{hidden, {16, 12}},
        {"token_embedder/embedding", {20, 16}},
        {"encoder/relpos_bias/rel_embedding", {2, 8}}}},
      {"FourExpertShards",
       {1, 0},
       {switched},
       false,
       1,
       {{hidden, {1, 16, 24}}, {moment, {1, 16, 24}}}},
      {"SixteenExperts", {1, 0}, {many}, false, 1, {{hidden, {4, 16, 24}}}},
      {"ThreeMicroBatches",
       {2, 0},
       {t5},
       true,
       3,
       {{"encoder/layers_0/mlp/wi_0/kernel", {16, 12}}}},
      {"TopTwoOnTwoByTwo",
       {2, 1},
       {top_two},
       true,
       1,
       {{hidden, {2, 16, 12}}, {"v_col/" + hidden, {2, 12}}}},
      {"MuonWithZeroOne",
       {1, 1},
       {switched},
       false,
       1,
       {{"matrix_momentum/" + hidden, {1, 16, 24}}},
       {},
       true},
      {"MuonOnEveryAxis",
       {2, 3},
       {rotary},
       false,
       1,
       {{"matrix_momentum/" + hidden, {8, 12}}},
       {},
       true},
      {"BatchNorm", {1, 0}, {normalized}, false, 1, {{"encoder/encoder_norm/variance", {16}}}},
      {"Marian", {2, 1}, {marian}, false, 1, {{"decoder/logits_dense/bias", {20}}}},
      {"T5GemmaWithUnusedRows",
       {2, 3},
       {gemma},
       false,
       2,
       {{"decoder/layers_0/self_attention/query/kernel", {8, 1, 8}},
        {"first_moment/encoder/token_embedder/embedding", {kMeshVocabulary, 4}}},
       used},
      {"T5OnEveryAxis",
       {2, 3},
       {t5},
       true,
       2,
       {{"decoder/layers_0/self_attention/out/kernel", {2, 4, 8}},
        {"v_row/encoder/layers_0/mlp/wi_0/kernel", {8}}}}};
}

struct MeshRig {
  MeshRig(const MeshCase& of, std::unique_ptr<Backend> on)
      : model(of.model.Make()),
        optimizer(of.adafactor ? optim::MakeAdafactor({.min_dim_size_to_factor = 8})
                  : of.muon    ? optim::MakeMuon({.adam = {{0.9, 0.98, 1e-6}}})
                               : optim::MakeAdam({{0.9, 0.98, 1e-6}})),
        backend(std::move(on)),
        trainer(*model, *optimizer, *backend, {.clip_norm = 1, .used_ids = of.used_ids}) {
    trainer.Initialize();
  }

  std::unique_ptr<models::Model> model;
  std::unique_ptr<optim::Optimizer> optimizer;
  std::unique_ptr<Backend> backend;
  train::Trainer trainer;
};

class OnAMesh : public ::testing::TestWithParam<size_t> {};

TEST_P(OnAMesh, ThirtyStepsAreThoseOfOneDevice) {
  const MeshCase of = MeshCases()[GetParam()];
  const auto devices = FourDevices();
  MeshRig whole(of, MakeCpuBackend(1)), sharded(of, MakeMeshBackend(devices, of.mesh));
  double worst = 0;
  for (int64_t step = 1; step <= 30; ++step) {
    const data::GlobalBatch batch = BatchOfStep(step, of.micro_batches);
    const train::StepResult result = sharded.trainer.Step(step, batch, 3e-3);
    const train::StepResult expected = whole.trainer.Step(step, batch, 3e-3);
    worst = std::max(worst, std::abs(result.loss - expected.loss));
    EXPECT_TRUE(result.applied);
    EXPECT_NEAR(result.gradient_norm, expected.gradient_norm, 1e-3) << "step " << step;
  }
  fmt::print("{}: the worst loss is off by {:.1e}\n", of.name, worst);
  EXPECT_LT(worst, 1e-4);
  ExpectGradientsAgree(sharded.trainer.LazyWeights().FetchAll(),
                       whole.trainer.LazyWeights().FetchAll(), 1e-2);
  for (const auto& [name, shape] : of.shapes)
    EXPECT_EQ(devices->GetVariable(devices->local().end() - 1, name).shape(), shape) << name;

  int64_t held = 0, all = 0;
  const train::StepGraphs& graphs = whole.trainer.graphs();
  for (const NamedTypes& types :
       {nn::TypesOf(graphs.parameters()), graphs.Sums(), graphs.optimizer_state()}) {
    for (const auto& [name, type] : types) {
      held += devices->GetVariable(devices->local().first, name).size();
      all += ElementCount(type.dims);
    }
  }
  const double share = static_cast<double>(held) / static_cast<double>(all);
  fmt::print("{}: a device holds {:.3f} of the state\n", of.name, share);
  if (of.mesh.zero == 3 && !of.adafactor) {
    EXPECT_LE(share, 0.3);
  }
}

TEST_P(OnAMesh, RanksSendWhatTheCostModelSays) {
  if (comm::World().size() == 1) GTEST_SKIP() << "only the traffic of MPI's ranks can be counted";
  const MeshCase of = MeshCases()[GetParam()];
  MeshRig rig(of, MakeMeshBackend(FourDevices(), of.mesh));
  // The cost model counts padding, which the cpu back end does not send, so this batch has none.
  data::GlobalBatch batch;
  for (int part = 0; part < of.micro_batches; ++part)
    batch.Add(data::MakeBatch(std::vector(6, ExamplesOfStep(part, 1)[0]), {.pack = false}));
  rig.trainer.Step(1, batch, 3e-3);
  const int64_t before = BytesSent();
  rig.trainer.Step(2, batch, 3e-3);
  const auto sent = static_cast<double>(BytesSent() - before);

  const jobs::Workload workload{of.model,
                                rig.optimizer.get(),
                                {.clip_norm = 1, .used_ids = of.used_ids},
                                {6 * of.micro_batches, 8, 6},
                                of.micro_batches};
  const jobs::Placement placement{.devices = 4, .mesh = of.mesh};
  const jobs::StepCost cost = EstimateStep(
      workload, placement, jobs::DeviceWork(workload, placement), {"", 0, 1, 1, 1, 4}, 1);
  EXPECT_NEAR(sent / cost.bytes_sent, 1, 0.05);
  if (GetParam() < 3) {
    // Three quarters of the weights go round twice: to be summed, and to be gathered.
    // ZeRO 3 gathers them again for the backward pass.
    const int64_t weights = models::CountElements(rig.trainer.graphs().parameters());
    const double expected = of.mesh.zero == 3 ? 2.25 : 1.5;
    EXPECT_NEAR(sent / static_cast<double>(4 * weights), expected, 0.016 * expected);
  }
}

INSTANTIATE_TEST_SUITE_P(Cases, OnAMesh, ::testing::Range(size_t{0}, MeshCases().size()),
                         [](const auto& info) { return MeshCases()[info.param].name; });

TEST(Partitioning, SendsWhatEachSchemeShould) {
  const auto optimizer = optim::MakeAdam({});
  // The bytes in the operands of each kind of collective, over a whole step.
  const auto traffic = [&](const MeshCase& of) {
    const jobs::DeviceWork work({of.model, optimizer.get(), {}, {8, 8, 6}},
                                {.devices = 4, .mesh = of.mesh});
    std::map<std::string_view, double> shares;
    for (const Graph* graph : {work.accumulate.get(), work.apply.get()}) {
      for (int index = 0; index < graph->size(); ++index) {
        const Node& node = graph->node(index);
        if (node.kind() != OpKind::kCollective) continue;
        shares[node.as<CollectiveOp>().collective.name()] +=
            static_cast<double>(ElementCount(graph->type(node.inputs[0]).dims)) /
            static_cast<double>(work.parameters);
      }
    }
    return shares;
  };
  const std::vector<MeshCase> cases = MeshCases();
  auto shares = traffic(cases[0]);
  EXPECT_NEAR(shares["all_reduce"], 1, 0.01);
  EXPECT_EQ(shares["all_gather"] + shares["reduce_scatter"], 0);
  shares = traffic(cases[1]);
  EXPECT_NEAR(shares["reduce_scatter"], 1, 0.06);
  EXPECT_NEAR(shares["all_gather"], 0.25, 0.02);
  shares = traffic(cases[2]);
  EXPECT_NEAR(shares["reduce_scatter"], 1, 0.06);
  EXPECT_NEAR(shares["all_gather"], 0.5, 0.06);
  shares = traffic(cases[4]);
  EXPECT_EQ(shares["all_to_all"], 0);
  EXPECT_GT(shares["reduce_scatter"], 0.5);
  shares = traffic(cases[5]);
  EXPECT_GT(shares["all_to_all"], 0.1);
  EXPECT_LT(shares["all_reduce"], 0.2);
}

TEST(Partitioning, SplitsFourHeadsOneTwoOrFourWaysButNotThree) {
  MeshRig whole(MeshCases()[0], MakeCpuBackend(1));
  const std::vector<double> expected =
      eval::Scorer(*whole.model, {}, *whole.backend).Score(ExamplesOfStep(1, 2), 4);
  for (const int ways : {1, 2, 4}) {
    MeshRig sharded(MeshCases()[0], MakeMeshBackend(FourDevices(), {ways}));
    EXPECT_THAT(eval::Scorer(*sharded.model, {}, *sharded.backend).Score(ExamplesOfStep(1, 2), 4),
                ::testing::Pointwise(::testing::DoubleNear(1e-5), expected))
        << ways;
  }
  EXPECT_THAT(MessageOf([&] {
                jobs::DeviceWork({MeshCases()[0].model, whole.optimizer.get(), {}, {8, 8, 6}},
                                 {.devices = 3, .mesh = {3}});
              }),
              ::testing::HasSubstr("\"heads\" of size 4 cannot be split 3 ways"));
}

TEST(Partitioning, DecodesEachInputOnceWithTheLatestWeights) {
  const MeshCase of = MeshCases()[5];
  MeshRig whole(of, MakeCpuBackend(1)), sharded(of, MakeMeshBackend(FourDevices(), {2, 3}));
  const auto bytes = text::MakeVocabulary({text::VocabularySpec::Kind::kBytes, "", 0, {}}, "bytes");
  const decode::GeneratorOptions options{{.beam = 2}, 3, {8, 5}};
  decode::Translator expected(*whole.model, *bytes, *whole.backend, options),
      actual(*sharded.model, *bytes, *sharded.backend, options);
  std::vector<decode::Request> requests;
  for (const data::Example& example : ExamplesOfStep(1, 5)) requests.push_back({example.inputs, 5});
  for (int round = 0; round < 2; ++round) {
    const auto wanted = expected.Generate(requests), got = actual.Generate(requests);
    for (size_t i = 0; i < requests.size(); ++i) {
      EXPECT_EQ(got.at(i).best().text, wanted[i].best().text);
      EXPECT_NEAR(got.at(i).best().score, wanted[i].best().score, 1e-4);
    }
    whole.trainer.Step(1, BatchOfStep(1, 1), 0.3);
    sharded.trainer.Restore(Cloned(whole.trainer.LazyWeights().FetchAll()), {});
  }
}

}  // namespace
}  // namespace pentad::testing
