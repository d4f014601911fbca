#include "train/trainer.h"

#include <nlohmann/json.hpp>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "checkpoint/safetensors.h"
#include "kernels/large_matmul.h"
#include "optim/adam.h"
#include "support/files.h"
#include "support/tensors.h"
#include "support/tiny_model.h"
#include "train/batches.h"

namespace pentad::train {
namespace {

using testing::Cloned;
using testing::ExpectGradientsAgree;
using testing::SameBits;
using testing::TensorsUnder;

struct Rig {
  explicit Rig(const models::TransformerConfig& config = testing::TinyConfig(),
               TrainerOptions options = {}, std::unique_ptr<Backend> device = MakeCpuBackend(2),
               const optim::AdamOptions& adam = {})
      : model(models::MakeTransformer(config)),
        optimizer(optim::MakeAdam(adam)),
        backend(std::move(device)),
        trainer(*model, *optimizer, *backend, std::move(options)) {
    trainer.Initialize();
  }

  std::unique_ptr<models::Model> model;
  std::unique_ptr<optim::Optimizer> optimizer;
  std::unique_ptr<Backend> backend;
  Trainer trainer;
};

// Before clipping, by the parameter's name.
TensorMap LastGradients(const Trainer& trainer) {
  TensorMap gradients;
  for (const auto& [name, parameter] : trainer.graphs().trainable())
    gradients[name] = trainer.backend().GetVariable(StepGraphs::GradientOf(name));
  return gradients;
}

Examples RandomExamples(int count, int longest = 14) {
  Random random(5);
  Examples examples;
  for (int id = 0; id < count; ++id) {
    examples.push_back({id, testing::RandomSentence(random, 1 + random.Below(longest)),
                        testing::RandomSentence(random, 1 + random.Below(longest))});
  }
  return examples;
}

void ExpectPyTorchsSteps(const std::string& variant, std::unique_ptr<Backend> backend) {
  const auto golden = nlohmann::json::parse(ReadFile(testing::GoldenFile(variant + ".json")));
  const TensorMap arrays =
      checkpoint::OpenSafetensors(testing::GoldenFile(variant + ".safetensors")).FetchAll();
  const auto& model = golden["model"];
  const auto& adam = golden["optimizer"];
  Rig rig(
      {.shape = {model["vocab_size"], model["embed_size"], model["num_heads"], model["head_size"],
                 model["mlp_size"], model["num_encoder_layers"], model["num_decoder_layers"]},
       .pre_norm = model["pre_norm"],
       .tie_embeddings = model["tie_embeddings"],
       .label_smoothing = model["label_smoothing"]},
      {.clip_norm = adam["clip_norm"]}, std::move(backend),
      {{adam["beta1"], adam["beta2"], adam["epsilon"]}, adam["weight_decay"]});
  rig.trainer.Restore(TensorsUnder(arrays, "weights/"), {});

  ASSERT_EQ(golden["losses"].size(), 20);
  double worst_gradient = 0, worst_loss = 0;
  for (int step = 0; step < 20; ++step) {
    const Examples examples = ExamplesIn(golden["batches"][step]);
    const double loss = rig.trainer.Step(step + 1, StepOf({examples}), adam["learning_rate"]).loss;
    const double expected = golden["losses"][step];
    EXPECT_NEAR(loss, expected, 1e-3) << "step " << step + 1;
    worst_loss = std::max(worst_loss, std::abs(loss - expected));
    if (step > 0) continue;
    worst_gradient =
        ExpectGradientsAgree(LastGradients(rig.trainer), TensorsUnder(arrays, "gradients/"), 1e-4);
  }
  fmt::print("{}: the worst gradient uses {:.1f}% of its bound; the worst loss is off by {:.1e}\n",
             variant, 100 * worst_gradient, worst_loss);
}

TEST(PyTorchParity, Cpu) {
  ExpectPyTorchsSteps("transformer_pre_tied", MakeCpuBackend(2));
  ExpectPyTorchsSteps("transformer_post_separate", MakeCpuBackend(2));
}

TEST(PyTorchParity, Reference) {
  ExpectPyTorchsSteps("transformer_pre_tied", MakeReferenceBackend());
  ExpectPyTorchsSteps("transformer_post_separate", MakeReferenceBackend());
}

// With dropout on, so the masks must be the same too.
void ExpectSameStep(Rig a, const data::GlobalBatch& batch_a, Rig b,
                    const data::GlobalBatch& batch_b) {
  EXPECT_NEAR(a.trainer.Step(3, batch_a, 0.01).loss, b.trainer.Step(3, batch_b, 0.01).loss, 1e-5);
  ExpectGradientsAgree(LastGradients(a.trainer), LastGradients(b.trainer), 1e-4);
}

TEST(Trainer, PackingChangesNothing) {
  const Examples examples = RandomExamples(20);
  const data::GlobalBatch packed = StepOf({examples});
  ASSERT_LT(models::BatchShape::Of(packed.micro_batches[0].features).rows, 10);
  ExpectSameStep(Rig(), packed, Rig(), StepOf({examples}, false));
}

TEST(Trainer, BackEndsDrawTheSameDropout) {
  const data::GlobalBatch batch = StepOf({RandomExamples(6)});
  ExpectSameStep(Rig(), batch, Rig(testing::TinyConfig(), {}, MakeReferenceBackend()), batch);
}

TEST(Trainer, MicroBatchesOfUnequalLengthGiveTheWholeBatchsGradient) {
  Random random(1);
  const data::Example brief{0, testing::RandomSentence(random, 7),
                            testing::RandomSentence(random, 10)};
  const data::Example lengthy{1, testing::RandomSentence(random, 9),
                              testing::RandomSentence(random, 100)};
  ExpectSameStep(Rig(), StepOf({{brief, lengthy}}), Rig(), StepOf({{brief}, {lengthy}}));
}

TEST(Trainer, RematerialisingChangesNothing) {
  models::TransformerConfig config = testing::TinyConfig();
  config.rematerialize = true;
  const data::GlobalBatch batch = StepOf({RandomExamples(6)});
  ExpectSameStep(Rig(), batch, Rig(config), batch);
}

TEST(Trainer, TheDivisorScalesTheGradientAndNotTheReportedLoss) {
  const Examples examples = RandomExamples(2);
  const auto norm_and_loss = [](LossDivisor divisor, const Examples& batch) {
    const StepResult result =
        Rig(testing::TinyConfig(), {.divisor = divisor}).trainer.Step(1, StepOf({batch}), 0);
    return std::pair(result.gradient_norm, result.loss);
  };
  const auto tokens = static_cast<double>(StepOf({examples}).target_tokens);
  const auto [mean_norm, loss] = norm_and_loss({}, examples);
  EXPECT_NEAR(norm_and_loss({LossDivisor::kConstant, 4}, examples).first, mean_norm * tokens / 4,
              1e-4);
  EXPECT_NEAR(norm_and_loss({LossDivisor::kAllPositions}, examples).first, mean_norm * tokens / 32,
              1e-4);
  EXPECT_EQ(norm_and_loss({LossDivisor::kPerExample}, examples).second, loss);
  EXPECT_NEAR(norm_and_loss({LossDivisor::kPerExample}, {examples[0], examples[0]}).first,
              norm_and_loss({}, {examples[0]}).first, 1e-4);
}

void ExpectNearlyF32sGradientsInBf16() {
  for (const bool tied : {true, false}) {
    models::TransformerConfig config = testing::TinyConfig();
    config.shape = {301, 37, 3, 7, 131, 1, 1};
    config.activation = Activation::kSilu;
    config.tie_embeddings = tied;
    const data::GlobalBatch batch = StepOf({RandomExamples(41)});
    Rig exact(config), rounded(config, {}, MakeCpuBackend({.threads = 2, .bf16 = true}));
    const double difference =
        std::abs(rounded.trainer.Loss(1, batch) - exact.trainer.Loss(1, batch));
    EXPECT_THAT(difference, ::testing::AllOf(::testing::Gt(0), ::testing::Lt(5e-3)));
    ExpectGradientsAgree(LastGradients(rounded.trainer), LastGradients(exact.trainer), 0.03);
  }
}

TEST(Trainer, Bf16GivesNearlyTheGradientsOfF32) {
  ExpectNearlyF32sGradientsInBf16();
  if (kernels::PrefersOneDnn()) kernels::WithOneDnnInBf16(ExpectNearlyF32sGradientsInBf16);
}

TEST(Trainer, DropoutChangesWithTheStep) {
  Rig rig;
  const data::GlobalBatch batch = StepOf({RandomExamples(6)});
  const double first = rig.trainer.Step(1, batch, 0).loss;
  EXPECT_EQ(rig.trainer.Step(1, batch, 0).loss, first);
  EXPECT_NE(rig.trainer.Step(2, batch, 0).loss, first);
}

TEST(Trainer, FrozenParametersKeepTheirBitsAndHaveNoState) {
  Rig rig(testing::TinyConfig(), {.frozen = {"encoder", "decoder/layers_1/mlp/wo/bias"}});
  const TensorMap before = Cloned(rig.trainer.LazyWeights().FetchAll());
  rig.trainer.Step(1, StepOf({RandomExamples(6)}), 0.01);
  size_t trained = 0;
  for (const auto& [name, tensor] : rig.trainer.LazyWeights().FetchAll()) {
    const bool frozen = name.starts_with("encoder/") || name == "decoder/layers_1/mlp/wo/bias";
    EXPECT_EQ(SameBits(tensor, before.at(name)), frozen) << name;
    trained += frozen ? 0 : 1;
  }
  EXPECT_EQ(rig.trainer.LazyOptimizerState().specs.size(), 2 * trained);
  EXPECT_THAT(testing::MessageOf([] { Rig(testing::TinyConfig(), {.frozen = {"encodr"}}); }),
              ::testing::HasSubstr("Did you mean 'encoder'?"));
}

TEST(Trainer, ANonFiniteLossNeverUpdatesTheWeights) {
  for (const char* damaged : {"token_embedder/embedding", "encoder/layers_0/attention/query/kernel",
                              "decoder/layers_1/mlp/wi/bias"}) {
    Rig rig;
    for (float& element : rig.backend->GetVariable(damaged).elements<float>()) element = NAN;
    const TensorMap before = Cloned(rig.trainer.LazyWeights().FetchAll());
    EXPECT_FALSE(rig.trainer.Step(1, StepOf({RandomExamples(6)}), 0.01).applied) << damaged;
    for (const auto& [name, tensor] : rig.trainer.LazyWeights().FetchAll())
      EXPECT_TRUE(SameBits(tensor, before.at(name))) << name;
  }
}

TEST(Trainer, KeepingOnlyTheUsedRowsChangesNoResult) {
  models::TransformerConfig config = testing::TinyConfig();
  config.shape.vocab_size = 200;
  config.tie_embeddings = false;
  Examples examples = RandomExamples(6);
  std::set<int32_t> used = {0};
  for (data::Example& example : examples) {
    for (std::vector<int32_t>* side : {&example.inputs, &example.targets}) {
      for (int32_t& id : *side) used.insert(id *= 7);
    }
  }
  const data::GlobalBatch batch =
      StepOf({{examples.begin(), examples.begin() + 2}, {examples.begin() + 2, examples.end()}});
  const optim::AdamOptions adam{.constants = {.epsilon = 1e-4}, .weight_decay = 0.1};
  const TrainerOptions few{.clip_norm = 1, .used_ids = {used.begin(), used.end()}};
  Rig whole(config, {.clip_norm = 1}, MakeCpuBackend(2), adam),
      first(config, few, MakeCpuBackend(2), adam), second(config, few, MakeCpuBackend(2), adam);
  for (int step = 1; step <= 6; ++step) {
    if (step == 4)
      second.trainer.Restore(Cloned(first.trainer.LazyWeights().FetchAll()),
                             Cloned(first.trainer.LazyOptimizerState().FetchAll()));
    EXPECT_NEAR((step < 4 ? first : second).trainer.Step(step, batch, 0.01).loss,
                whole.trainer.Step(step, batch, 0.01).loss, 1e-5);
  }
  ExpectGradientsAgree(second.trainer.LazyWeights().FetchAll(),
                       whole.trainer.LazyWeights().FetchAll(), 1e-5);
  ExpectGradientsAgree(second.trainer.LazyOptimizerState().FetchAll(),
                       whole.trainer.LazyOptimizerState().FetchAll(), 1e-4);
  for (const char* kept : {"gradient", "first_moment", "second_moment"})
    EXPECT_EQ(second.backend->GetVariable(kept + std::string("/encoder/token_embedder/embedding"))
                  .shape()[0],
              used.size());

  examples[0].inputs[0] = 8;
  EXPECT_THROW(second.trainer.Step(7, StepOf({examples}), 0.01), Error);
  // Every row of a tied table gets a gradient from the logits.
  config.tie_embeddings = true;
  EXPECT_TRUE(Rig(config, few).trainer.graphs().narrowed_state().empty());
}

}  // namespace
}  // namespace pentad::train
