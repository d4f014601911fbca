#include "cli/program.h"
#include "support/checkpoints.h"

namespace pentad::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class Check : public CliTest {
 protected:
  std::string Faults(const Words& arguments) const {
    const Finished finished = Run(Words{"check"} + arguments);
    EXPECT_EQ(finished.status, 2) << finished.err;
    return finished.out;
  }

  static Words Checking(Words train) {
    train[0] = "check";
    return train;
  }
};

TEST_F(Check, DescribesTheDataAndWritesNothing) {
  dir_.Write("pairs.tsv", Read("pairs.tsv") + "uno dos\tone two\n");
  EXPECT_THAT(Output(Checking(Train("m", 5)) + Words{"--max-target-length", "2"}),
              AllOf(ContainsRegex("examples, [0-9][0-9]+\\.[0-9]% are truncated"),
                    HasSubstr("targets median 2,"), HasSubstr("by a table"),
                    HasSubstr("Nothing stands in the way")));
  EXPECT_FALSE(exists(dir_.path() / "m"));
}

TEST_F(Check, CountsThePublishedParameters) {
  EXPECT_THAT(Output({"check", "--preset", "t5-1.1-small", "--batch-size", "1"}),
              HasSubstr("76,961,152 parameters"));
}

TEST_F(Check, NamesTheLayerOfATypeThatTheTargetLacks) {
  const Words f64 = {"--preset", "transformer-tutorial", "--precision", "f64"};
  EXPECT_THAT(
      Faults(f64 + Words{"--target", "tpu"}),
      AllOf(HasSubstr("tpu target has no f64"),
            HasSubstr("Dot in encoder/layers_0/attention/query"), HasSubstr("--precision f32")));
  EXPECT_THAT(Output(Words{"check", "--target", "gpu"} + f64), HasSubstr("all pass for gpu"));
}

TEST_F(Check, SaysWhatDoesNotDivide) {
  const Words model = {"--preset", "transformer-tutorial", "--target", "gpu", "--devices", "6"};
  EXPECT_THAT(Output(Words{"check", "--batch-size", "20", "--zero", "3"} + model),
              AllOf(HasSubstr("a batch of 20 does not divide into 6"),
                    HasSubstr("the width, 128, does not divide by 6")));
  EXPECT_THAT(
      Faults(model + Words{"--model-parallel", "3"}),
      AllOf(HasSubstr("decoder/layers_0/encoder_decoder_attention/key"),
            HasSubstr("\"heads\" of size 8 cannot be split 3 ways"), HasSubstr("can be 1 or 2.")));
  EXPECT_THAT(Faults(model + Words{"--model-parallel", "4"}), HasSubstr("the job has 6"));
}

TEST_F(Check, SaysWhatWouldMakeALargeModelFit) {
  const Words model = {"--preset",
                       "t5-1.1-small",
                       "--target",
                       "gpu",
                       "--batch-size",
                       "8",
                       "--gin.TrainingRun.optimizer='adam'"};
  EXPECT_THAT(Faults(model + Words{"--memory", "1"}),
              HasSubstr("too large: its 76,961,152 parameters"));
  EXPECT_THAT(Faults(model + Words{"--memory", "1.5", "--micro-batches", "1"}),
              ContainsRegex("It fits with --micro-batches [248]"));
  EXPECT_THAT(Output(Words{"check", "--memory", "1.5"} + model),
              ContainsRegex("computed in [248] part"));
  const Words spread = model + Words{"--memory", "1", "--devices", "8"};
  EXPECT_THAT(Faults(spread), HasSubstr("It fits with --zero 1"));
  EXPECT_THAT(Output(Words{"check", "--zero", "1"} + spread), HasSubstr("Nothing stands"));
}

TEST_F(Check, IsMadeByTrainingWhichFitsItsStepToTheMemory) {
  const Words wide = {"--gin.TransformerModel.mlp_size=2048", "--batch-size", "128"};
  EXPECT_THAT(ErrorOf(Train("a", 2) + wide + Words{"--memory", "0.001"}),
              HasSubstr("The model is too large"));
  EXPECT_THAT(ErrorOf(Train("a", 2) + wide +
                      Words{"--memory", "0.04", "--micro-batches", "1", "--rematerialize"}),
              HasSubstr("It fits with --micro-batches"));
  const Finished fitted = Run(Train("a", 2) + wide + Words{"--memory", "0.04"});
  EXPECT_THAT(fitted.err, HasSubstr("To fit in 41 MiB, each step is computed in"));
  Output(Train("b", 2) + wide);
  EXPECT_NEAR(JsonLines(Read("a/metrics.jsonl"))[0]["loss"],
              JsonLines(Read("b/metrics.jsonl"))[0]["loss"], 1e-4);
}

TEST_F(Check, LetsAResumedRunFitAgainButNeverSplitsBatchStatistics) {
  const Words wide = {"--gin.TransformerModel.mlp_size=2048", "--batch-size", "128"},
              little = {"--memory", "0.04"};
  Output(Train("a", 2) + wide + Words{"--stop-after", "1"});
  EXPECT_THAT(Run(Train("a", 2) + wide + little).err,
              AllOf(HasSubstr("To fit in"), HasSubstr("Finished")));
  const Finished normalized =
      Run(Train("b", 1) + wide + little + Words{"--gin.TransformerModel.norm='batch'"});
  EXPECT_THAT(normalized.err, ::testing::AnyOf(HasSubstr("in 1 part(s), with rematerialisation"),
                                               HasSubstr("It fits with --micro")));
}

TEST_F(Check, RefusesWhatTrainingRefuses) {
  const Words check = Checking(Train("m", 5));
  EXPECT_THAT(ErrorOf(check + Words{"--best-by", "nonsense"}), HasSubstr("nonsense"));
  EXPECT_THAT(ErrorOf(check + Words{"--backend", "bogus"}), HasSubstr("--backend is 'bogus'"));
  EXPECT_THAT(ErrorOf(check + Words{"--memory", "-1"}), HasSubstr("--memory"));
  EXPECT_THAT(Run(check + Words{"--gin.T5Model.embed_size=64"}).err, HasSubstr("no effect"));
  EXPECT_THAT(Run(check).err, ::testing::Not(HasSubstr("no effect")));
}

TEST_F(Check, ComparesSumsThatCancelByTheirTerms) {
  EXPECT_THAT(Output(Checking(Train("m", 5)) + Words{"--compare", "--batch-size", "4",
                                                     "--gin.TransformerModel.norm='batch'"}),
              HasSubstr("cpu and reference agree"));
}

TEST_F(Check, SkipsAFewStepsThatAreNotFiniteAndNamesTheirExamples) {
  dir_.Write("pairs.tsv", Read("pairs.tsv") + "el gato Ω\tthe cat\n");
  const Words untied = {"--gin.TransformerModel.tie_embeddings=False",
                        "--gin.PairData.validation_size=0"};
  Output(Train("good", 1) + untied);
  std::istringstream ids(Output({"tokenize", "--vocab", "good"}, "Ω\n"));
  int64_t id = 0;
  while (ids >> id) continue;
  auto damaged = checkpoint::ReadCheckpoint(dir_.path() / "good/checkpoint_1",
                                            checkpoint::Contents::kNoOptimizer);
  std::ranges::fill(
      damaged.weights.at("encoder/token_embedder/embedding").elements<float>().subspan(id * 32, 32),
      3e38F);
  testing::SaveAs(dir_.path() / "damaged", damaged);
  const Words train = {"train",        "--data", "pairs.tsv", "--init", "damaged",
                       "--batch-size", "32",     "--epochs",  "3",      untied[1]};
  const Finished skipping = OnTerminal(train + Words{"--model-dir", "a"});
  EXPECT_EQ(skipping.status, 0) << skipping.err;
  EXPECT_THAT(
      skipping.err,
      ContainsRegex("(is skipped, since the loss is NaN.*at fault:\n    el gato Ω\n.*){3}"));
  EXPECT_THAT(
      ErrorOf(train + Words{"--model-dir", "b", "--gin.TrainingRun.max_skipped_steps=2"}, 1),
      AllOf(HasSubstr("after 2 skipped step(s)"), HasSubstr("comes from Multiply in encoder")));
}

}  // namespace
}  // namespace pentad::testing
