#include <csignal>
#include <thread>

#include "base/files.h"
#include "base/parsing.h"
#include "cli/program.h"

namespace pentad::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class Distill : public CliTest {
 protected:
  // A teacher with four decoder layers, and inputs that it was not trained on.
  void TrainTeacher(int steps, int inputs) {
    dir_.Write("train.tsv", Output({"data", "demo", "--count", "4000"}));
    dir_.Write("test.tsv", Output({"data", "demo", "--count", "100", "--seed", "8"}));
    const std::string pairs =
        Output({"data", "demo", "--count", std::to_string(inputs), "--seed", "7"});
    std::string sources;
    for (const std::string_view pair : SplitAt('\n', pairs))
      sources += fmt::format("{}\n", pair.substr(0, pair.find('\t')));
    dir_.Write("inputs.txt", sources);
    Output({"train", "--data", "train.tsv", "--model-dir", "teacher", "--steps",
            std::to_string(steps), "--eval-every", "1000", "--batch-size", "32", "--template",
            "translate: {text}", "--gin.TransformerModel.num_decoder_layers=4"});
  }

  static Words Command(const std::string& model_dir, int steps) {
    return {"distill",
            "--teacher",
            "teacher",
            "--data",
            "inputs.txt",
            "--model-dir",
            model_dir,
            "--steps",
            std::to_string(steps),
            "--batch-size",
            "32",
            "--json",
            "--gin.TrainingRun.eval_every=1000"};
  }
};

TEST_F(Distill, EitherKindOfStudentLearnsFromInputsAlone) {
  TrainTeacher(400, 3000);
  for (const std::string kind : {"new", "cut"}) {
    const nlohmann::json report =
        JsonLines(Output(Command(kind, 400) + Words{"--student", kind, "--test", "test.tsv"}))
            .at(0);
    const nlohmann::json &teacher = report["teacher"], &student = report["student"];
    EXPECT_GT(report["agreement"]["chrf"], 70) << kind;
    EXPECT_GT(student["chrf"], teacher["chrf"].get<double>() - 20) << kind;
    EXPECT_LT(student["parameters"], teacher["parameters"]);
    EXPECT_LT(student["int8_bytes"], student["bytes"]);
    EXPECT_EQ(JsonLines(Output({"eval", "--model", kind, "--data", "test.tsv", "--quantize", "int8",
                                "--json"}))
                  .at(0)["chrf"],
              student["chrf"]);
  }
  EXPECT_THAT(Read("cut/config.gin"),
              AllOf(HasSubstr("num_decoder_layers = 1"), HasSubstr("translate: {text}")));

  // The labels are the teacher's outputs, and none of the held-out inputs is among them.
  const std::string labels = Read("new/teacher-labels.jsonl");
  std::string sources, targets;
  for (const nlohmann::json& pair : JsonLines(Read("new/teacher-held-out.jsonl"))) {
    EXPECT_EQ(labels.find(pair["source"].dump()), std::string::npos);
    sources += pair["source"].get<std::string>() + '\n';
    targets += pair["target"].get<std::string>() + '\n';
  }
  EXPECT_EQ(Output({"infer", "--model", "teacher", "--quantize", "int8"}, sources), targets);
}

TEST_F(Distill, AKilledRunGoesOnToTheSameStudentAndRefusesOtherWork) {
  TrainTeacher(150, 6000);
  Output(Command("whole", 20));
  {
    Program killed(dir_.path(), Command("broken", 20));
    for (int tries = 0;
         tries < 60000 && !IsPresent(dir_.path() / "broken/teacher-labels.jsonl.progress"); ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    killed.Signal(SIGKILL);
    ASSERT_EQ(killed.Wait().status, 128 + SIGKILL);
  }
  EXPECT_THAT(ErrorOf(Command("broken", 20) + Words{"--beam", "2"}),
              HasSubstr("its beam was 4, but is now 2"));
  EXPECT_EQ(Output(Command("broken", 20) + Words{"--stop-after", "7"}), "");
  Output(Command("broken", 20));
  for (const char* file : {"/teacher-labels.jsonl", "/checkpoint_20/weights.safetensors"})
    EXPECT_TRUE(Read(std::string("whole") + file) == Read(std::string("broken") + file)) << file;

  const auto before = Snapshot("whole"), teacher = Snapshot("teacher");
  EXPECT_THAT(ErrorOf(Command("whole", 20) + Words{"--student", "new"}),
              HasSubstr("the student in whole is 'cut'"));
  EXPECT_THAT(ErrorOf(Command("teacher", 20)), HasSubstr("was not made by distill"));
  dir_.Write("inputs.txt", Read("inputs.txt") + "Hola.\n");
  EXPECT_THAT(ErrorOf(Command("whole", 20)), HasSubstr("the inputs have changed"));
  EXPECT_EQ(Snapshot("whole"), before);
  EXPECT_EQ(Snapshot("teacher"), teacher);
  dir_.Write("inputs.txt", "Hola.\nAdiós.\n");
  EXPECT_THAT(ErrorOf(Command("few", 20)), HasSubstr("only 2 different inputs"));
  EXPECT_FALSE(IsPresent(dir_.path() / "few"));
}

TEST_F(Distill, ATemplatesFieldIsStoredBareAndOtherLabelsAreRefused) {
  std::string table = "id\ttext\n";
  for (int i = 0; i < 40; ++i) table += fmt::format("{0}\tuno {0}\n", i);
  dir_.Write("table.tsv", table);
  Output(Train("teacher", 2));
  const Words distill = {"distill",  "--teacher", "teacher",    "--data",     "table.tsv",
                         "--format", "tsv",       "--template", "say {text}", "--model-dir",
                         "student",  "--steps",   "2"};
  Output(distill + Words{"--labels", "yes,no"});
  const std::vector<nlohmann::json> pairs = JsonLines(Read("student/teacher-labels.jsonl"));
  ASSERT_EQ(pairs.size(), 38);
  EXPECT_THAT(pairs[0]["source"].get<std::string>(), ::testing::StartsWith("uno "));
  EXPECT_THAT(ErrorOf(distill + Words{"--labels", "a,b"}), HasSubstr("its label_names was"));
}

TEST_F(Distill, TheColumnsOfTheTestAreChosenAndContradictionsCostNoLabelling) {
  std::string table = "answer\tquestion\ttarget\n";
  for (int i = 0; i < 40; ++i) table += fmt::format("yes\tuno {}\tx\n", i);
  dir_.Write("table.tsv", table);
  Output(Train("teacher", 2));
  const Words distill = {"distill",  "--teacher", "teacher",     "--data",  "table.tsv",
                         "--format", "tsv",       "--model-dir", "student", "--steps",
                         "2",        "--labels",  "yes,no"};
  const Words tested = distill + Words{"--source-column", "question", "--test", "table.tsv"};
  EXPECT_THAT(ErrorOf(tested), HasSubstr("--test-columns"));
  EXPECT_THAT(ErrorOf(tested + Words{"--test-columns", "question,reply"}), HasSubstr("reply"));
  EXPECT_THAT(ErrorOf(distill + Words{"--template", "{question} {target}"}),
              HasSubstr("a field 'target'"));
  EXPECT_THAT(ErrorOf(distill + Words{"--student", "cut", "--vocab-size", "200"}),
              HasSubstr("a cut student has"));
  EXPECT_THAT(ErrorOf(distill + Words{"--precision", "f64"}), HasSubstr("--backend xla"));
  EXPECT_FALSE(IsPresent(dir_.path() / "student/teacher-held-out.jsonl"));

  const nlohmann::json report =
      JsonLines(Output(tested + Words{"--test-columns", "question,answer", "--json"})).at(0);
  const nlohmann::json scores =
      JsonLines(Output({"eval", "--model", "teacher", "--data", "table.tsv", "--source-column",
                        "question", "--target-column", "answer", "--labels", "yes,no", "--quantize",
                        "int8", "--json"}))
          .at(0);
  EXPECT_EQ(report["teacher"].at("accuracy"), scores["accuracy"]);
}

TEST_F(Distill, AClassifiersStudentKeepsItsLabelsAndItsFields) {
  std::string table = "left\tright\tlabel\n";
  for (int i = 0; i < 400; ++i)
    table += fmt::format("item {}\t{}\t{}\n", i, i % 2 == 0 ? "is fine" : "is broken", i % 2);
  dir_.Write("table.tsv", table);
  Output({"train", "--data", "table.tsv", "--model-dir", "teacher", "--steps", "60", "--template",
          "a: {left} b: {right}", "--target-column", "label", "--labels", "good,bad"});
  const nlohmann::json report =
      JsonLines(Output({"distill", "--teacher", "teacher", "--data", "table.tsv", "--format", "tsv",
                        "--model-dir", "student", "--steps", "60", "--student", "new", "--json"}))
          .at(0);
  EXPECT_EQ(report["agreement"]["accuracy"], 100);
  const nlohmann::json result =
      JsonLines(Output({"infer", "--model", "student", "--json"}, "item 7\tis broken\n")).at(0);
  EXPECT_EQ(result["prediction"], "bad");
  EXPECT_EQ(result["probabilities"].size(), 2);
}

}  // namespace
}  // namespace pentad::testing
