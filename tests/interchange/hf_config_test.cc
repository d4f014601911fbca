#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "backends/cpu/cpu_backend.h"
#include "base/files.h"
#include "interchange/hf_model.h"
#include "models/t5/architecture.h"
#include "text/hf_tokenizer.h"
#include "text/vocabularies.h"

namespace pentad::interchange {
namespace {

class HfConfig : public ::testing::Test {
 protected:
  // A golden model, whose config.json has these changes.
  OpenedModel OpenChanged(const std::string& name, const char* changes) const {
    const std::filesystem::path golden = testing::GoldenFile("t5/" + name);
    nlohmann::json file = nlohmann::json::parse(ReadFile(golden / "config.json"));
    file.update(nlohmann::json::parse(changes));
    dir_.Write("config.json", file.dump());
    dir_.Write("model.safetensors", ReadFile(golden / "model.safetensors"));
    text::WriteHfTokenizer(
        dir_.path(), text::PieceSpec(text::TrainSentencePiece(std::vector<std::string_view>{"a"})));
    return OpenHfModel(dir_.path());
  }

  testing::TempDir dir_;
};

TEST_F(HfConfig, ActivationsAreThoseOfTransformersAndSurviveAnExport) {
  using enum Activation;
  const std::tuple<const char*, const char*, std::vector<Activation>> cases[] = {
      {"untied", R"({"dense_act_fn": "silu"})", {kSilu, kLinear}},
      {"untied", R"({"dense_act_fn": "gelu"})", {kGeluExact, kLinear}},
      {"untied", R"({"feed_forward_proj": "gelu", "is_gated_act": true})", {kGeluExact, kLinear}},
      {"tied", R"({"dense_act_fn": "gelu_new"})", {kGeluTanh}},
      {"tied", R"({"feed_forward_proj": "gelu"})", {kGeluExact}}};
  for (const auto& [name, changes, expected] : cases) {
    const OpenedModel model = OpenChanged(name, changes);
    EXPECT_EQ(models::AsT5(model.Spec())->mlp_activations, expected) << changes;
    const testing::TempDir exported;
    WriteHfModel(exported.path(), model, checkpoint::StoredFloat::kF32);
    EXPECT_EQ(models::AsT5(OpenHfModel(exported.path()).Spec())->mlp_activations, expected);
  }
}

TEST_F(HfConfig, WhatCannotBeObeyedIsRefused) {
  for (const auto& [changes, expected] :
       {std::pair(R"({"dense_act_fn": "mish"})", "dense_act_fn 'mish'"),
        {R"({"forced_bos_token_id": 900})", "forced_bos_token_id is 900"},
        {R"({"eos_token_id": [1, 900]})", "eos_token_id is [1,900]"}}) {
    EXPECT_THAT(testing::MessageOf([&, changes = changes] { OpenChanged("tied", changes); }),
                ::testing::HasSubstr(expected));
  }
}

TEST_F(HfConfig, AnOlderModelHasItsSearchAndItsIdsInItsConfig) {
  const plan::Settings settings =
      OpenChanged("tied",
                  R"({"decoder_start_token_id": 2, "eos_token_id": [1, 3], "num_beams": 7})")
          .settings;
  EXPECT_EQ(settings.vocabulary.special.decoder_start, 2);
  EXPECT_EQ(settings.decoding.end_ids, plan::Texts{"3"});
  EXPECT_EQ(settings.decoding.beam, 7);
}

TEST(ExactGelu, AgreesWithErf) {
  std::vector<float> points;
  for (int i = -800; i <= 800; ++i) points.push_back(static_cast<float>(i) / 100);
  Graph graph;
  const Value x = graph.Input("x", {DType::kF32, {{"point", std::ssize(points)}}});
  graph.Output("y", Activate(Activation::kGeluExact, x));
  const auto backend = MakeCpuBackend(1);
  const auto program = backend->Compile(graph, {});
  const Tensor results = program->Run({{"x", Tensor::Of({std::ssize(points)}, points)}}).at("y");
  for (size_t i = 0; const double point : points) {
    EXPECT_NEAR(results.elements<float>()[i++],
                point * (1 + std::erf(point / std::numbers::sqrt2)) / 2, 2e-6);
  }
}

}  // namespace
}  // namespace pentad::interchange
