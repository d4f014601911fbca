#include "support/families.h"

#include <nlohmann/json.hpp>

#include "backends/reference/reference_backend.h"
#include "base/files.h"
#include "checkpoint/safetensors.h"
#include "data/packing.h"
#include "decode/passage.h"
#include "interchange/convert.h"
#include "interchange/logit_spy.h"
#include "optim/adam.h"
#include "settings/request.h"
#include "support/tensors.h"
#include "train/trainer.h"

namespace pentad::interchange {
namespace {

// A golden model as a job would open it, beside what transformers made of it.
class FamilyParity : public ::testing::TestWithParam<std::string> {
 protected:
  FamilyParity() {
    testing::CopyGoldenModel(GetParam(), folder_);
    expected_ = nlohmann::json::parse(ReadFile(folder_ / "expected.json"));
    arrays_ = checkpoint::OpenSafetensors(folder_ / "expected.safetensors").FetchAll();
    Open(folder_);
  }

  void Open(const std::filesystem::path& folder) {
    opened_ = OpenModel({.location = folder}, {settings::kFormat});
    opened_.settings.vocabulary.languages = {expected_["languages"][0], expected_["languages"][1]};
    opened_.settings.decoding.raw = true;
    opened_.settings.SettleLimits();
    vocabulary_ = text::MakeVocabulary(opened_.Vocabulary(), GetParam());
  }

  std::vector<data::Example> Examples() const {
    std::vector<data::Example> examples;
    data::CutCounts cuts;
    for (const nlohmann::json& one : expected_["cases"])
      examples.push_back(
          data::MakeExample(0, {one["source"], one["target"]}, *vocabulary_, {}, cuts));
    return examples;
  }

  void ExpectTransformersSearches() const {
    const LogitSpy spy(opened_.Spec().Make(), opened_.checkpoint.weights);
    const decode::PassageMaker maker(*vocabulary_, opened_.settings.Generation());
    // The spy would keep the ranking from being fused.
    const auto model = opened_.Spec().Make();
    std::vector<decode::Request> requests;
    for (const nlohmann::json& one : expected_["cases"])
      requests.push_back(maker.Make(one["source"], 0).requests.at(0));
    const auto found = decode::Generator(*model, *spy.backend, maker.options()).Generate(requests);
    for (size_t i = 0; i < found.size(); ++i) {
      const nlohmann::json& outputs = expected_["cases"][i]["outputs"];
      ASSERT_EQ(found[i].size(), outputs.size());
      for (size_t rank = 0; rank < outputs.size(); ++rank) {
        EXPECT_EQ(found[i][rank].tokens, outputs[rank]["tokens"].get<std::vector<int32_t>>()) << i;
        EXPECT_NEAR(found[i][rank].score, outputs[rank]["score"], 1e-5) << i;
      }
    }
  }

  testing::TempDir dir_;
  std::filesystem::path folder_ = dir_.path() / "model";
  nlohmann::json expected_;
  TensorMap arrays_;
  OpenedModel opened_;
  std::unique_ptr<text::Vocabulary> vocabulary_;
};

TEST_P(FamilyParity, IdsAreTransformers) {
  for (size_t i = 0; const data::Example& example : Examples()) {
    std::vector<int32_t> sequence = example.targets;
    sequence.insert(sequence.begin(), vocabulary_->special().decoder_start);
    EXPECT_EQ(nlohmann::json(example.inputs), expected_["cases"][i]["inputs"]);
    EXPECT_EQ(nlohmann::json(sequence), expected_["cases"][i++]["sequence"]);
  }
}

TEST_P(FamilyParity, LogitsAreWithinAHundredThousandth) {
  const nlohmann::json& first = expected_["cases"][0];
  const Tensor& wanted = arrays_.at("logits");
  std::vector<int32_t> sequence = first["sequence"];
  sequence.resize(wanted.shape()[0]);
  const Tensor logits = LogitSpy(opened_.Spec().Make(), opened_.checkpoint.weights)
                            .LogitsFor(first["inputs"], sequence);
  ASSERT_EQ(logits.shape(), wanted.shape());
  float worst = 0;
  for (int64_t i = 0; i < logits.size(); ++i)
    worst = std::max(worst, std::abs(logits.elements<float>()[i] - wanted.elements<float>()[i]));
  fmt::print("{}: the worst logit is off by {:.1e}\n", GetParam(), worst);
  EXPECT_LT(worst, 1e-5);
}

TEST_P(FamilyParity, BeamsAreTransformers) { ExpectTransformersSearches(); }

TEST_P(FamilyParity, GradientsAreTransformers) {
  for (const Field& field : opened_.settings.ListFields()) {
    if (field.name.ends_with("dropout_rate") || field.name == "z_loss") field.set(0.0);
  }
  const models::ModelSpec spec = opened_.Spec();
  const auto model = spec.Make();
  models::HfNames names = spec.architecture->NamesInHf();
  std::erase_if(names, [&](const models::HfName& name) { return !arrays_.contains(name.theirs); });
  for (models::HfName& name : names) {
    if (name.form == models::HfName::kLessOne) name.form = models::HfName::kUsual;
  }
  const TensorMap wanted =
      models::FromHf(names, models::ParametersOf(*model), Lazy(arrays_)).FetchAll();
  ASSERT_EQ(wanted.size() + 1, arrays_.size());

  data::GlobalBatch batch;
  batch.Add(data::MakeBatch(Examples(), {.special = vocabulary_->special()}));
  const auto adam = optim::MakeAdam({});
  for (const auto& backend : {MakeCpuBackend(2), MakeReferenceBackend()}) {
    train::Trainer trainer(*model, *adam, *backend, {});
    trainer.Restore(opened_.checkpoint.weights.FetchAll(), {});
    EXPECT_NEAR(trainer.Loss(1, batch), expected_["loss"], 1e-5);
    TensorMap gradients;
    for (const auto& [name, parameter] : trainer.graphs().trainable())
      gradients[name] = backend->GetVariable(train::StepGraphs::GradientOf(name));
    testing::ExpectGradientsAgree(gradients, wanted, 1e-4);
  }
}

TEST_P(FamilyParity, SurvivesARoundTripThroughConvert) {
  const TensorMap before = opened_.checkpoint.weights.FetchAll();
  const std::vector<data::Example> examples = Examples();
  ConvertModel({.location = folder_}, {.out = dir_.path() / "own", .to = "pentad"},
               settings::kFormat);
  ConvertModel({.location = dir_.path() / "own"}, {.out = dir_.path() / "again", .to = "hf"},
               settings::kFormat);
  for (const char* name : {"own", "again"}) {
    Open(dir_.path() / name);
    ASSERT_EQ(opened_.checkpoint.weights.specs.size(), before.size());
    for (const auto& [key, tensor] : before)
      EXPECT_TRUE(testing::SameBits(opened_.checkpoint.weights.Fetch(key), tensor)) << key;
    EXPECT_EQ(Examples()[0].targets, examples[0].targets);
    ExpectTransformersSearches();
  }
}

INSTANTIATE_TEST_SUITE_P(Each, FamilyParity, ::testing::ValuesIn(testing::kGoldenFamilies),
                         [](const auto& one) { return one.param; });

}  // namespace
}  // namespace pentad::interchange
