#include "support/families.h"

#include "base/files.h"
#include "cli/program.h"
#include "remote/cache_files.h"
#include "remote/loopback_server.h"

namespace pentad::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr const char* kEnglishLines = "The red cat sees the bridge.\nZoe writes a letter.\n";
constexpr const char* kGermanLines = "Die rote Katze sieht die Brücke.\nSie schreibt heute.\n";

class Families : public CliTest {
 protected:
  Families() {
    dir_.Write("two.en", kEnglishLines);
    dir_.Write("two.de", kGermanLines);
  }

  // Returns its name.
  std::string Golden(const std::string& family) const {
    CopyGoldenModel(family, dir_.path() / family);
    return family;
  }

  static Words Tune(const std::string& base, const std::string& folder = "run") {
    return {"train",
            "--init",
            base,
            "--data",
            "two.en",
            "two.de",
            "--model-dir",
            folder,
            "--steps",
            "400",
            "--learning-rate",
            "0.02",
            "--threads",
            "1",
            "--gin.PairData.validation_size=0"};
  }

  void Edit(const std::string& file, const nlohmann::json& changes) const {
    nlohmann::json contents = nlohmann::json::parse(Read(file));
    contents.merge_patch(changes);
    dir_.Write(file, contents.dump());
  }
};

class EachFamily : public Families, public ::testing::WithParamInterface<std::string> {};

TEST_P(EachFamily, LearnsTwoPairsAndWritesThemInEveryForm) {
  const std::string base = Golden(GetParam());
  Output(Tune(base) + LanguageFlagsOf(base));
  EXPECT_EQ(Output({"infer", "--model", "run"}, kEnglishLines), kGermanLines);
  EXPECT_EQ(Output({"infer", "--model", "run", "--quantize", "int8"}, kEnglishLines), kGermanLines);
  Output({"convert", "run", "hf", "--to", "hf"});
  EXPECT_EQ(Output({"infer", "--model", "hf"}, kEnglishLines), kGermanLines);
  EXPECT_THAT(Output({"eval", "--model", "hf", "--data", "two.en", "two.de", "--metric", "chrf"}),
              HasSubstr("100.0"));
  EXPECT_THAT(
      Output(Words{"check", "--init", base, "--data", "two.en", "two.de"} + LanguageFlagsOf(base)),
      HasSubstr("arameters"));
}

INSTANTIATE_TEST_SUITE_P(Golden, EachFamily, ::testing::ValuesIn(kGoldenFamilies),
                         [](const auto& one) { return one.param; });

TEST_F(Families, ATranslatorTakesAParagraphSentenceBySentence) {
  Output(Tune(Golden("marian")));
  Output({"convert", "run", "hf", "--to", "hf"});
  // The published limit is for each sentence, and a user's is for the whole.
  Edit("hf/generation_config.json", {{"pentad", nullptr}, {"max_new_tokens", 16}});
  const std::string paragraph =
      "The red cat sees the bridge. Zoe writes a letter. The red cat sees the bridge.\n";
  const std::string whole =
      "Die rote Katze sieht die Brücke. Sie schreibt heute. Die rote Katze sieht die Brücke.\n";
  EXPECT_EQ(Output({"infer", "--model", "hf"}, paragraph), whole);
  EXPECT_LT(Output({"infer", "--model", "hf", "--max-length", "16"}, paragraph).size(),
            whole.size());
}

TEST_F(Families, LanguagesAreRequiredAndChecked) {
  const Words nllb = {"infer", "--model", Golden("nllb"), "--input", "two.en", "--json"};
  const Words english = nllb + Words{"--source-language", "en"};
  EXPECT_THAT(ErrorOf(nllb), HasSubstr("--source-language"));
  EXPECT_THAT(ErrorOf(english), HasSubstr("--target-language"));
  EXPECT_THAT(ErrorOf(Tune("nllb")), HasSubstr("--source-language"));
  EXPECT_THAT(ErrorOf(english + Words{"--target-language", "deu_Latm"}), HasSubstr("deu_Latn"));
  const std::string german = Output(english + Words{"--target-language", "de"});
  EXPECT_EQ(Output(english + Words{"--target-language", "deu_Latn"}), german);
  EXPECT_NE(Output(english + Words{"--target-language", "fr"}), german);

  EXPECT_THAT(ErrorOf({"infer", "--model", Golden("bart"), "--target-language", "de"}),
              HasSubstr("--target-language"));
  const Words multi = {"infer", "--model", Golden("marian_multi"), "--json"};
  EXPECT_THAT(ErrorOf(multi + Words{"--input", "two.en"}), HasSubstr("--target-language"));
  EXPECT_THAT(ErrorOf({"eval", "--model", "marian_multi", "--data", "two.en", "two.de"}),
              HasSubstr("--target-language"));
  EXPECT_THAT(ErrorOf(multi + Words{"--source-language", "zh"}), HasSubstr("no such language"));
  EXPECT_THAT(ErrorOf({"infer", "--model", Golden("m2m100"), "--source-language", "en",
                       "--target-language", "zh-TW"}),
              HasSubstr("no such language"));
  EXPECT_EQ(JsonLines(Output(multi, ">>deu<< One cat. Two dogs.\n"))[0]["score"],
            JsonLines(Output(multi + Words{"--target-language", "de"},
                             "One cat. Two dogs.\n"))[0]["score"]);
}

TEST_F(Families, TheLeftoversOfPublishedFoldersMeanWhatTheyDoToTransformers) {
  const auto outputs = [&](const std::string& family, const Words& flags = {}) {
    return Output(Words{"infer", "--model", family, "--input", "two.en", "--json"} + flags);
  };
  const std::string mbart = outputs(Golden("mbart50"), LanguageFlagsOf("mbart50"));
  Edit("mbart50/tokenizer_config.json", {{"language_codes", "ML50"}});
  EXPECT_EQ(outputs("mbart50", LanguageFlagsOf("mbart50")), mbart);

  const std::string bart = outputs(Golden("bart"));
  Edit("bart/generation_config.json", {{"forced_bos_token_id", nullptr}, {"bos_token_id", 0}});
  EXPECT_NE(outputs("bart"), bart);
  Edit("bart/generation_config.json", {{"force_bos_token_to_be_generated", true}});
  EXPECT_EQ(outputs("bart"), bart);

  Edit(Golden("marian_multi") + "/tokenizer_config.json", {{"target_lang", "zho"}});
  EXPECT_NE(outputs("marian_multi"), outputs("marian_multi", {"--target-language", "zh-TW"}));
}

TEST_F(Families, CheckCountsTheVocabularysOwnUnknownId) {
  for (const char* family : {"bart", "madlad"}) {
    EXPECT_THAT(Output(Words{"check", "--init", Golden(family), "--data", "two.en", "two.de"} +
                       LanguageFlagsOf(family)),
                HasSubstr(" 0.00% of their subwords are unknown"));
  }
}

TEST_F(Families, FineTuningAddsALanguage) {
  const Words languages = {"--source-language", "en", "--target-language", "gsw_Latn"};
  EXPECT_THAT(ErrorOf(Tune(Golden("nllb")) + languages), HasSubstr("gsw_Latn"));
  const Words adding = languages + Words{"--add-language", "gsw_Latn"};
  Output(Tune("nllb") + adding + Words{"--stop-after", "5"});
  Output(Tune("nllb") + adding);
  Output({"convert", "run", "hf", "--to", "hf"});
  for (const char* model : {"run", "hf"})
    EXPECT_EQ(Output({"infer", "--model", model}, kEnglishLines), kGermanLines);
  const Words infer = {"infer", "--json", "--input", "two.en", "--model"};
  EXPECT_NE(Output(infer + Words{"hf", "--target-language", "de"}), Output(infer + Words{"hf"}));

  Output(Tune("nllb", "lora") + adding + Words{"--lora", "2"});
  Output({"convert", "lora", "peft", "--to", "peft"});
  const Words score = {"eval",     "--data",     "two.en", "two.de",
                       "--metric", "perplexity", "--json", "--model"};
  EXPECT_NEAR(JsonLines(Output(score + Words{"peft"}))[0]["loss"],
              JsonLines(Output(score + Words{"lora"}))[0]["loss"], 1e-4);
}

TEST_F(Families, TheLossIsOfWholeTargetsWhateverTheModelsLimitForOutputs) {
  const nlohmann::json expected = nlohmann::json::parse(Read(Golden("pegasus") + "/expected.json"));
  std::string pairs;
  for (const nlohmann::json& one : expected["cases"])
    pairs +=
        fmt::format("{}\t{}\n", one["source"].get<std::string>(), one["target"].get<std::string>());
  dir_.Write("three.tsv", pairs);
  const Words score = {"eval",      "--model",  "pegasus",    "--data",
                       "three.tsv", "--metric", "perplexity", "--json"};
  EXPECT_NEAR(JsonLines(Output(score))[0]["loss"], expected["loss"], 1e-5);
}

TEST_F(Families, TextsMustFitTheModelsPositions) {
  std::string many;
  for (int i = 0; i < 70; ++i) many += "cat ";
  dir_.Write("long.txt", many + '\n');
  const Words infer = {"infer", "--model", Golden("bart"), "--input", "long.txt"};
  EXPECT_THAT(ErrorOf(infer), AllOf(HasSubstr("limit is 64"), HasSubstr("--truncate")));
  EXPECT_NE(Output(infer + Words{"--truncate"}), "");
  EXPECT_THAT(ErrorOf(infer + Words{"--max-source-length", "100"}), HasSubstr("only 64 positions"));
  EXPECT_THAT(ErrorOf(infer + Words{"--max-length", "100"}), HasSubstr("only 64 positions"));
  EXPECT_THAT(
      ErrorOf({"train", "--init", "bart", "--model-dir", "run", "--data", "long.txt", "long.txt"}),
      HasSubstr("limit is 64"));
}

TEST_F(Families, AnUnsupportedModelIsRefusedBeforeItsWeightsAreFetched) {
  remote::LoopbackServer hub;
  const ScopedVariable endpoint("HF_ENDPOINT", hub.url()),
      cache("HF_HUB_CACHE", dir_.path() / "hub");
  const std::pair<std::string, std::string> refusals[] = {
      {R"({"model_type": "nllb-moe"})", "'nllb-moe' model"},
      {R"({"model_type": "bart", "architectures": ["BartForSequenceClassification"]})",
       "BartForSequenceClassification"},
      {R"({"model_type": "marian", "activation_function": "mish"})", "'mish' is not supported"},
      {R"({"model_type": "t5gemma", "encoder": {}, "decoder": {"rms_norm_eps": 1}})",
       "rms_norm_eps"}};
  for (int i = 0; const auto& [config, reason] : refusals) {
    const std::string commit(40, static_cast<char>('a' + i));
    const std::string hash =
        remote::HashFile(remote::Digest::Kind::kGitBlob, dir_.Write("served", config));
    hub.Serve([&, &text = config](const remote::ServedRequest& request) {
      remote::Reply reply = remote::FileReply(request, text, hash);
      reply.headers.push_back("X-Repo-Commit: " + commit);
      return reply;
    });
    EXPECT_THAT(ErrorOf({"infer", "--model", fmt::format("someone/model{}", ++i)}),
                HasSubstr(reason));
    for (const remote::ServedRequest& request : hub.TakeRequests())
      EXPECT_THAT(request.target, ::testing::EndsWith("config.json"));
  }
}

}  // namespace
}  // namespace pentad::testing
