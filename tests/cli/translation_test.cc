#include "cli/program.h"

namespace pentad::testing {
namespace {

using ::testing::HasSubstr;

class Translation : public CliTest {};

TEST_F(Translation, AModelLearnsAndTranslatesUnseenSentences) {
  const std::string pairs = Output({"data", "demo", "--count", "6000"});
  size_t split = 0;
  for (int line = 0; line < 100; ++line) split = pairs.find('\n', split) + 1;
  dir_.Write("test.tsv", pairs.substr(0, split));
  dir_.Write("train.tsv", pairs.substr(split));
  Output({"train", "--data", "train.tsv", "--model-dir", "m", "--steps", "500", "--batch-size",
          "32", "--eval-every", "500"});
  const nlohmann::json scores =
      JsonLines(Output({"eval", "--model", "m", "--data", "test.tsv", "--json"})).at(0);
  EXPECT_EQ(scores["examples"], 100);
  EXPECT_GT(scores["bleu"], 50);
  EXPECT_THAT(scores["bleu_signature"].get<std::string>(), HasSubstr("tok:13a"));
  EXPECT_THAT(Output({"eval", "--model", "m", "--data", "test.tsv", "--metric", "bleu_intl"}),
              HasSubstr("tok:intl"));

  std::string sources, references;
  for (const nlohmann::json& pair : JsonLines(Output({"data", "show", "test.tsv"}))) {
    sources += pair["inputs"].get<std::string>() + "\n";
    references += pair["targets"].get<std::string>() + "\n";
  }
  const std::string outputs = Output({"infer", "--model", "m"}, sources);
  EXPECT_EQ(Output({"infer", "--model", "m", "--batch-size", "3", "--threads", "1"}, sources),
            outputs);
  const auto again = JsonLines(
      Output({"metrics", "--hyp", "-", "--ref", dir_.Write("ref", references), "--json"}, outputs));
  EXPECT_EQ(again.at(0)["bleu"], scores["bleu"]);
  EXPECT_EQ(again.at(0)["chrf"], scores["chrf"]);
  EXPECT_EQ(Output({"tokenize", "--vocab", "m", "--decode"},
                   Output({"tokenize", "--vocab", "m"}, sources)),
            sources);
}

TEST_F(Translation, BlankLinesStayBlankAndCutsAreReported) {
  Output(Train("m", 60));
  const Words infer = {"infer", "--model", "m", "--beam", "1", "--max-length", "9"};
  EXPECT_THAT(Output(infer, "a\n\n   \nb"), ::testing::MatchesRegex("[^\n]+\n\n\n[^\n]+\n"));
  EXPECT_EQ(Output(infer, ""), "");

  std::string digits(598,
                     '7');  // One token each, after one for the space; the end token makes 600.
  const Finished cut =
      Run(infer + Words{"--max-source-length", "512", "--json", "--raw"}, "a\n" + digits + "\n");
  EXPECT_THAT(
      cut.err,
      HasSubstr("truncated 1 input(s) to 512 tokens, losing 88 token(s); the first is number 2"));
  EXPECT_EQ(JsonLines(cut.out).at(1)["input_tokens_cut"], 88);
  EXPECT_EQ(Output(infer + Words{"--backend", "reference"}, "El gato.\n"),
            Output(infer, "El gato.\n"));
  EXPECT_THAT(Run(infer + Words{"--gin.TrainingRun.steps=3"}).err,
              HasSubstr("TrainingRun.steps is 3, which has no effect"));
}

TEST_F(Translation, FaultsAreNamed) {
  EXPECT_THAT(ErrorOf({"infer", "--model", "absent"}), HasSubstr("absent"));
  EXPECT_THAT(ErrorOf({"infer"}), HasSubstr("--model is required"));
  EXPECT_THAT(ErrorOf({"trian"}), HasSubstr("Did you mean 'train'?"));
  EXPECT_THAT(ErrorOf({"data"}), HasSubstr("needs a command: show, import, demo, stats"));
  EXPECT_THAT(ErrorOf({"metrics", "--hyp", "pairs.tsv", "--ref", dir_.Write("ref", "a\n")}),
              HasSubstr("300 lines"));
  EXPECT_THAT(ErrorOf({"tokenize", "--vocab", "pairs.tsv"}), HasSubstr("pairs.tsv"));
}

TEST_F(Translation, BenchReportsItsFigures) {
  const auto result = JsonLines(Output({"bench", "train", "--vocab-size", "50", "--shape", "2,3,4",
                                        "--steps", "1", "--json"}))
                          .at(0);
  EXPECT_NEAR(result["tokens_per_second"].get<double>() * result["step_seconds"].get<double>(), 14,
              1e-6);
  EXPECT_GT(result["gflops"], 0);
  EXPECT_GT(result["peak_mib"], 1);
}

TEST_F(Translation, AModelStoredInFormat1StillOpens) {
  const std::string model = GoldenFile("model_format_1");
  EXPECT_EQ(Output({"infer", "--model", model, "--beam", "1"}, "uno dos\ntres uno\n"),
            "one two\nthree one\n");
  std::filesystem::copy(model, dir_.path() / "m", std::filesystem::copy_options::recursive);
  EXPECT_THAT(
      Run({"train", "--model-dir", "m", "--data", model + "/pairs.tsv", "--steps", "305"}).err,
      ::testing::AllOf(HasSubstr("Resuming from step 300"), HasSubstr("Finished at step 305")));
}

}  // namespace
}  // namespace pentad::testing
