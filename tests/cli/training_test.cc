#include <chrono>
#include <csignal>
#include <thread>

#include "base/files.h"
#include "checkpoint/checkpoint_store.h"
#include "cli/program.h"

namespace pentad::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Training : public CliTest {
 protected:
  std::vector<int64_t> Steps(const std::string& model_dir) const {
    return checkpoint::CheckpointStore(dir_.path() / model_dir).Steps();
  }

  std::vector<std::pair<int, double>> Losses(const std::string& model_dir) const {
    std::vector<std::pair<int, double>> losses;
    for (const nlohmann::json& line : JsonLines(Read(model_dir + "/metrics.jsonl"))) {
      EXPECT_GT(line.at("tokens_per_second"), 0);
      losses.emplace_back(line.at("step"), line.at("loss"));
    }
    return losses;
  }

  void ExpectSameRun(const std::string& a, const std::string& b, int steps) const {
    for (const char* file : {"weights.safetensors", "optimizer.safetensors"}) {
      const std::string path = fmt::format("/checkpoint_{}/{}", steps, file);
      EXPECT_TRUE(Read(a + path) == Read(b + path)) << file;
    }
    EXPECT_EQ(Losses(a), Losses(b));
  }

  void AwaitLoggedStep(const std::string& model_dir, int step) const {
    const fs::path log = dir_.path() / model_dir / "metrics.jsonl";
    for (int tries = 0; tries < 60000; ++tries) {
      if (fs::exists(log) &&
          ReadFile(log).find(fmt::format("\"step\":{},", step)) != std::string::npos)
        return;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    FAIL() << "step " << step << " was never logged";
  }
};

TEST_F(Training, StoppingAsPlannedChangesNothingAndMoreStepsExtend) {
  const Words every_five = {"--log-every", "5"};
  Output(Train("whole", 40) + every_five);
  Output(Train("parts", 40) + every_five + Words{"--stop-after", "7"});
  EXPECT_THAT(Steps("parts"), ElementsAre(7));
  Output({"train", "--model-dir", "parts", "--threads", "2"});
  ExpectSameRun("whole", "parts", 40);

  const auto finished = Snapshot("parts");
  EXPECT_THAT(Run(Train("parts", 40)).err, HasSubstr("is over"));
  EXPECT_EQ(Snapshot("parts"), finished);
  Output(Train("parts", 50));
  EXPECT_EQ(Steps("parts").back(), 50);
  EXPECT_EQ(Losses("parts").size(), 10);
}

TEST_F(Training, OnlyWhatIsLeftOpenGetsMuonAndTheNewerLayers) {
  int runs = 0;
  const auto stored_with = [&](const Words& flags) {
    const std::string folder = fmt::format("run_{}", ++runs);
    Output(Words{"train", "--data", "pairs.tsv", "--model-dir", folder, "--steps", "1"} + flags);
    return Read(folder + "/config.gin");
  };
  const auto muon = HasSubstr("optimizer = 'muon'"), adam = HasSubstr("optimizer = 'adam'");
  const auto newer = AllOf(HasSubstr("qk_norm = True"), HasSubstr("rotary = True")),
             classic = AllOf(HasSubstr("qk_norm = False"), HasSubstr("rotary = False"));
  EXPECT_THAT(stored_with({}), AllOf(muon, newer));
  EXPECT_THAT(stored_with({"--gin.TransformerModel.embed_size=32"}), AllOf(muon, classic));
  EXPECT_THAT(stored_with({"--gin.TransformerModel.rotary=False"}), HasSubstr("rotary = False"));
  EXPECT_THAT(stored_with({"--preset", "transformer-tutorial"}), AllOf(adam, classic));
  EXPECT_THAT(stored_with({"--learning-rate", "0.001"}), adam);
  EXPECT_THAT(stored_with({"--gin.AdamOptimizer.beta1=0.8"}), adam);
  EXPECT_THAT(stored_with({"--batch-size", "1"}), adam);
  EXPECT_THAT(stored_with({"--batch-size", "1", "--optimizer", "muon"}), muon);
  EXPECT_THAT(stored_with({"--init", "run_1"}), AllOf(adam, newer));
}

TEST_F(Training, SignalsAndKillsLoseNothing) {
  const Words often = {"--log-every", "2", "--save-every", "7"};
  Output(Train("whole", 400) + often);
  int step = 0;
  for (const int signal : {SIGKILL, SIGINT, SIGKILL, SIGTERM, SIGKILL, SIGKILL}) {
    Program program(dir_.path(), Train("broken", 400) + often);
    AwaitLoggedStep("broken", step += 28);
    program.Signal(signal);
    const Finished finished = program.Wait();
    ASSERT_EQ(finished.status, 128 + signal) << finished.err;
    if (signal != SIGKILL) {
      EXPECT_THAT(finished.err, HasSubstr(fmt::format("Saved step {}", Steps("broken").back())));
    }
    step = std::max<int>(step, Steps("broken").back() / 14 * 14);
  }
  Output(Train("broken", 400) + often);
  ExpectSameRun("whole", "broken", 400);
}

TEST_F(Training, KeepsTheBestAndTheLastFewAndRunsOutOfPatience) {
  // At a rate of 0 only the first validation is an improvement.
  Output(Train("m", 100) + Words{"--learning-rate", "0", "--eval-every", "2", "--save-every", "1",
                                 "--patience", "3"});
  EXPECT_THAT(Steps("m"), ElementsAre(6, 7, 8));
  Output(Train("timed", 3) + Words{"--gin.TrainingRun.save_minutes=1e-9"});
  EXPECT_THAT(Steps("timed"), ElementsAre(1, 2, 3));
}

TEST_F(Training, MinutesStoreTheChoiceAndEnd) {
  const Words command = {"train", "--data", "pairs.tsv", "--model-dir", "m", "--minutes", "0.02"};
  EXPECT_THAT(OnTerminal(command).err,
              AllOf(HasSubstr("Model (chosen"), HasSubstr("Schedule: 1 s"), HasSubstr("->")));
  EXPECT_THAT(Read("m/config.gin"), ::testing::ContainsRegex("embed_size = [0-9]"));
  EXPECT_THAT(Read("m/config.gin"), ::testing::ContainsRegex("warmup_steps = [0-9]"));
  EXPECT_THAT(Run(command).err, HasSubstr("is over"));
}

TEST_F(Training, TheBestIsJudgedByWhatSuitsTheTargetsAndAfreshOnNewData) {
  std::string pairs;
  for (int i = 0; i < 40; ++i) pairs += fmt::format("number {0}\t第{0}个\n", i);
  dir_.Write("chinese.tsv", pairs);
  const Words train = {"train", "--data", "chinese.tsv", "--model-dir", "m", "--valid"};
  EXPECT_THAT(Run(train + Words{"chinese.tsv", "--steps", "3"}).err,
              HasSubstr("is step 3, with chrf"));
  EXPECT_THAT(Run(train + Words{"pairs.tsv", "--steps", "4"}).err,
              AllOf(HasSubstr("judged afresh"), HasSubstr("is step 4")));
}

TEST_F(Training, RelativePathsWorkAndAMovedDirectoryLoads) {
  const std::string roundabout =
      "../" + dir_.path().filename().string() + "/x/../it's a \"model\"/";
  fs::create_directory(dir_.path() / "x");
  for (const std::string& folder : {std::string("./out"), roundabout}) {
    Output(Train(folder, 2));
    EXPECT_THAT(Steps(folder), ElementsAre(2));
  }
  fs::rename(dir_.path() / "out", dir_.path() / "x/moved");
  EXPECT_EQ(
      Program(dir_.path() / "x", {"train", "--model-dir", "moved", "--steps", "3"}).Wait().status,
      0);
  EXPECT_EQ(JsonLines(Output({"eval", "--model", "x/moved", "--data", "pairs.tsv", "--step", "3",
                              "--max-length", "4", "--json"}))[0]["step"],
            3);
}

TEST_F(Training, BadInputGivesOneMessageAndLeavesTheDirectoryAlone) {
  dir_.Write("three.es", "a\nb\nc\n");
  dir_.Write("four.en", "a\nb\nc\nd\n");
  dir_.Write("no_tab.tsv", "uno\tone\ndos two\ntres\tthree\n");
  const std::vector<std::pair<Words, std::string>> faults = {
      {{"--data", "absent.tsv"}, "absent.tsv: No such file"},
      {{"--data", "three.es", "four.en"}, "three.es has 3 lines"},
      {{"--data", "no_tab.tsv"}, "no_tab.tsv:2"},
      {{"--data", "pairs.tsv", "--setps", "9"},
       "unknown flag '--setps' for 'pentad train'. Did you mean '--steps'?"},
      {{"--data", "pairs.tsv", "--batch-size", "ten"}, "--batch-size takes a number"},
      {{"--data", "pairs.tsv", "--batch-size", "0"}, "--batch-size is 0"},
      {{"--data", "pairs.tsv", "--backend", "cuda"}, "--backend is 'cuda'"},
      {{"--data", "pairs.tsv", "--preset", ""}, "--preset is empty"},
      {{"--data", "pairs.tsv", "--gin.TrainingRun.sead=1"}, "Did you mean 'seed'?"}};
  Output(Train("old", 2));
  const auto before = Snapshot("old");
  for (const auto& [flags, message] : faults) {
    for (const char* folder : {"new", "old"}) {
      EXPECT_THAT(ErrorOf(Words{"train", "--model-dir", folder, "--steps", "5"} + flags),
                  HasSubstr(message));
    }
  }
  dir_.Write("other.tsv", Output({"data", "demo", "--count", "300", "--seed", "1"}));
  EXPECT_THAT(ErrorOf({"train", "--model-dir", "old", "--data", "other.tsv"}),
              HasSubstr("not those"));
  EXPECT_THAT(ErrorOf({"train", "--model-dir", "old", "--preset", "transformer-big"}),
              HasSubstr("new --model-dir"));
  EXPECT_THAT(ErrorOf(Train("pairs.tsv/m", 2)), HasSubstr("pairs.tsv/m"));
  EXPECT_THAT(ErrorOf(Train(dir_.Write("mine/config.gin", "").parent_path(), 2)),
              HasSubstr("would overwrite"));
  EXPECT_THAT(ErrorOf({"infer", "--model", "old", "--gin.TransformerModel.activation='gelu'"}),
              HasSubstr("made with 'relu'"));
  EXPECT_FALSE(fs::exists(dir_.path() / "new"));
  EXPECT_EQ(Snapshot("old"), before);
}

TEST_F(Training, ANanLossLeavesAModelThatResumes) {
  Output(Train("whole", 20));
  Output(Train("m", 20) + Words{"--stop-after", "5"});
  const auto before = Snapshot("m");
  EXPECT_THAT(
      ErrorOf(Train("m", 20) + Words{"--learning-rate", "1e30", "--save-every", "1"}, 1),
      AllOf(HasSubstr("NaN"), HasSubstr("--learning-rate"), HasSubstr("step 5 is untouched")));
  EXPECT_EQ(Snapshot("m"), before);
  Output(Train("m", 20));
  ExpectSameRun("whole", "m", 20);
}

TEST_F(Training, ASecondRunInOneDirectoryIsRefused) {
  Program first(dir_.path(), Train("m", 1000000) + Words{"--log-every", "1"});
  AwaitLoggedStep("m", 1);
  EXPECT_THAT(ErrorOf(Train("m", 5)), HasSubstr("another run"));
}

TEST_F(Training, ReadsTheZipAsDownloaded) {
  PENTAD_SKIP_WITHOUT_SHARED_DATA();
  const Words data = {SharedData("spa-eng/spa-eng.zip"), "--source-column", "2", "--target-column",
                      "1"};
  EXPECT_THAT(Output(Words{"data", "show"} + data),
              ::testing::StartsWith(R"({"inputs": "Ve.", "targets": "Go."})"));
  const Finished run = Run(
      Words{"train", "--model-dir", "m", "--steps", "2", "--vocab-size", "500", "--data"} + data);
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.err, HasSubstr("117,964 examples to train on, 1,000 to validate on"));
}

}  // namespace
}  // namespace pentad::testing
