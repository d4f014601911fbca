#include <nlohmann/json.hpp>

#include "checkpoint/hf_weights.h"
#include "decode/generator.h"
#include "interchange/hf_model.h"
#include "interchange/logit_spy.h"
#include "models/t5/architecture.h"
#include "models/t5/weights.h"
#include "runtime/backend.h"
#include "support/files.h"
#include "support/tensors.h"

namespace pentad::interchange {
namespace {

struct T5Weights {
  models::T5Config config;
  LazyTensors weights;
};

nlohmann::json T5Cases() {
  return nlohmann::json::parse(ReadFile(testing::GoldenFile("t5/cases.json")));
}

Tensor LogitsOf(const T5Weights& stored) {
  const nlohmann::json cases = T5Cases();
  return LogitSpy(models::MakeT5(stored.config), stored.weights)
      .LogitsFor(cases["inputs"], cases["decoder_inputs"]);
}

// The goldens have no tokenizer, so they are not whole models.
T5Weights WeightsIn(const std::filesystem::path& folder) {
  models::T5Architecture t5;
  t5.ReadHfConfig(nlohmann::json::parse(ReadFile(folder / "config.json")));
  const LazyTensors weights = t5.WeightsFromHf(checkpoint::OpenHfWeights(folder));
  t5.Settle(t5.config.shape.vocab_size);
  return {t5.config, Lazy(weights.FetchAll())};
}

T5Weights GoldenModel(const std::string& name) {
  return WeightsIn(testing::GoldenFile("t5/" + name));
}

TEST(TransformersParity, Logits) {
  const TensorMap all =
      checkpoint::OpenSafetensors(testing::GoldenFile("t5/logits.safetensors")).FetchAll();
  ASSERT_FALSE(all.empty());
  for (const auto& [name, expected] : all) {
    const Tensor logits = LogitsOf(GoldenModel(name));
    EXPECT_TRUE(testing::Agrees(logits, expected, 5e-5)) << name;
    fmt::print("{}: logits are off by {:.1e} of their norm\n", name,
               testing::Distance(logits, expected) / testing::NormOf(expected));
  }
}

TEST(TransformersParity, EachLayerOfUmt5HasItsOwnBias) {
  const T5Weights stored = GoldenModel("umt5");
  const Tensor before = LogitsOf(stored);
  stored.weights.Fetch("encoder/layers_1/relpos_bias/rel_embedding").elements<float>()[0] += 3;
  EXPECT_FALSE(testing::Agrees(LogitsOf(stored), before, 1e-3));
}

TEST(TransformersParity, BeamSearchesGiveTheOraclesLists) {
  using Method = decode::SearchOptions::Method;
  const nlohmann::json cases = T5Cases();
  ASSERT_FALSE(cases["searches"].empty());
  for (const nlohmann::json& search : cases["searches"]) {
    const T5Weights stored = GoldenModel(search["model"]);
    const LogitSpy spy(models::MakeT5(stored.config), stored.weights);
    const decode::SearchOptions options{
        search["beam"],
        {},
        search["method"] == "t5x" ? Method::kT5xBeam : Method::kTransformersBeam};
    const auto found = decode::Generator(spy, *spy.backend, {options, 1, {16, 16}})
                           .Generate({{{search["inputs"], cases["max_length"]}}})[0];
    ASSERT_EQ(found.size(), search["results"].size()) << search;
    for (size_t i = 0; i < found.size(); ++i) {
      EXPECT_EQ(found[i].tokens, search["results"][i][1].get<std::vector<int32_t>>()) << search;
      EXPECT_NEAR(found[i].score, search["results"][i][0], 1e-4) << search;
    }
  }
}

TEST(TransformersParity, AnExportReadsBackTheSame) {
  for (const char* name : {"tied", "version_5", "umt5", "ul2"}) {
    const testing::TempDir dir;
    const T5Weights original = GoldenModel(name);
    models::T5Architecture t5;
    t5.Describe(original.config);
    t5.Settle(original.config.shape.vocab_size);
    nlohmann::json config = nlohmann::json::object();
    t5.WriteHfConfig(config);
    dir.Write("config.json", config.dump());
    checkpoint::WriteHfWeights(dir.path(), t5.WeightsToHf(original.weights),
                               checkpoint::StoredFloat::kF32, 1 << 30);
    const T5Weights again = WeightsIn(dir.path());
    EXPECT_EQ(again.config, original.config) << name;
    for (const auto& [key, tensor] : original.weights.FetchAll())
      EXPECT_TRUE(testing::SameBits(again.weights.Fetch(key), tensor)) << key;
  }
}

}  // namespace
}  // namespace pentad::interchange
