#include "base/files.h"
#include "base/parsing.h"
#include "cli/program.h"

namespace pentad::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class RealText : public CliTest {
 protected:
  nlohmann::json ResultOf(const Words& flags, const std::string& line) const {
    return JsonLines(Output(Words{"infer", "--json"} + flags, line + '\n')).at(0);
  }

  static std::string Repeated(const std::string& text, int times) {
    std::string all;
    while (times-- > 0) all += text;
    return all;
  }

  // It translates "uno", "dos" and "tres".
  const Words numbers_ = {"--model", GoldenFile("model_format_1")};
};

TEST_F(RealText, AModelOfSentencesTakesParagraphsEmojiAndCapitals) {
  dir_.Write("train.tsv", Output({"data", "demo", "--count", "6000"}));
  EXPECT_THAT(Run({"train", "--data", "train.tsv", "--model-dir", "m", "--steps", "300",
                   "--batch-size", "32", "--eval-every", "300"})
                  .err,
              HasSubstr("sentence by sentence"));
  const std::string cases = ReadFile(SourceFile("tests/cases/paragraph-spanish.txt"));
  const std::string output = Output({"infer", "--model", "m"}, cases);
  const std::vector<std::string_view> lines = SplitAt('\n', output);
  const std::string key(lines.at(0));
  EXPECT_EQ(lines.at(2), fmt::format("{} {}", key, lines[1]));
  EXPECT_EQ(std::ranges::count(lines.at(3), '.'), 3);
  EXPECT_EQ(lines.at(4), key.substr(0, key.size() - 1) + " 😀.");
  std::string capitals = key;
  for (char& letter : capitals) letter = static_cast<char>(std::toupper(letter));
  EXPECT_EQ(lines.at(5), capitals);
  EXPECT_TRUE(output.ends_with("\n7\n-\n...\n😀\n")) << output;
  EXPECT_NE(Output({"infer", "--model", "m", "--sentences=false"}, cases), output);

  const nlohmann::json lost = ResultOf({"--model", "m"}, "  Necesitamos {una} llave <b>negra</b>.");
  EXPECT_THAT(lost["prediction"].get<std::string>(),
              AllOf(::testing::StartsWith("  "), HasSubstr("{una}"),
                    ::testing::ContainsRegex("<b>.*</b>")));
  EXPECT_THAT(lost["flags"], ::testing::Contains("placeholders"));

  dir_.Write("test.tsv",
             fmt::format("Necesitamos una llave negra. ¿Es joven nuestro vecino?\t{}\n", lines[2]));
  EXPECT_EQ(
      JsonLines(Output({"eval", "--model", "m", "--data", "test.tsv", "--json"})).at(0)["chrf"],
      100);
}

TEST_F(RealText, OnlyPairsThatAreLikeTranslationsMakeAModelOfSentences) {
  std::map<std::string, std::string> files;
  for (int i = 0; i < 100; ++i) {
    const std::string sentence = fmt::format("The shop sold {} lamps on that day.", i);
    files["json"] += fmt::format("{}\t{{\"item\": \"lamps\", \"count\": {}}}\n", sentence, i);
    files["summary"] += fmt::format("{0} {0} It was a good year.\tIt sold {1}.\n", sentence, i);
    files["redaction"] +=
        fmt::format("Write to Tom {0} at tom@b.org.\tWrite to Tom {0} at EMAIL.\n", i);
    files["extraction"] +=
        fmt::format("Flight {0} goes to {1}.\t{1}\n", i, i % 2 == 0 ? "Rome" : "Oslo");
    files["answer"] += fmt::format("What is {} and one more?\t{}\n", i, i + 1);
  }
  for (const auto& [name, text] : files) {
    dir_.Write("pairs.tsv", text);
    Output(Train(name, 1) + Words{"--quotes", "text"});
    EXPECT_THAT(Read(name + "/config.gin"),
                AllOf(Not(HasSubstr("sentences = True")), HasSubstr("  labels = []")))
        << name;
  }
  EXPECT_EQ(ResultOf(numbers_ + Words{"--sentences"}, "uno dos<br>tres uno")["prediction"],
            "one two<br>three one");
}

TEST_F(RealText, NothingIsCutUnlessThatIsAllowed) {
  const Words infer = Words{"infer", "--json", "--max-length", "3"} + numbers_;
  const std::string whole = Repeated("uno ", 1000), over = Repeated("uno ", 5000);
  const Finished refused = Run(infer, fmt::format("{}\n{}\nuno\n", whole, over));
  EXPECT_EQ(refused.status, 2);
  const auto rows = JsonLines(refused.out);
  EXPECT_EQ(rows.at(0)["input_tokens_cut"], 0);
  EXPECT_THAT(rows.at(1)["error"].get<std::string>(),
              AllOf(HasSubstr(":2: "), HasSubstr("--truncate")));
  EXPECT_TRUE(rows.at(2).contains("prediction"));
  EXPECT_GT(JsonLines(Output(infer + Words{"--truncate"}, over)).at(0)["input_tokens_cut"], 900);
  EXPECT_GT(Output(Words{"infer", "--min-length", "600", "--beam", "1"} + numbers_, whole).size(),
            600);

  const std::string pairs = Read("pairs.tsv");
  dir_.Write("pairs.tsv", fmt::format("{}uno\t{}\n", pairs, Repeated("a b ", 300)));
  EXPECT_THAT(Run(Train("whole", 40) + Words{"--gin.PairData.validation_size=0"}).err,
              Not(HasSubstr("cut")));
  EXPECT_THAT(Read("whole/config.gin"), ::testing::ContainsRegex("least_room = ([7-9]|1.)..\n"));
  dir_.Write("pairs.tsv", fmt::format("{}{}\tone\n", pairs, over));
  EXPECT_THAT(ErrorOf(Train("over", 1)), HasSubstr("--truncate"));
  Output(Train("over", 1) + Words{"--truncate"});
  dir_.Write("over.tsv", over + "\tone\n");
  EXPECT_THAT(ErrorOf(Words{"eval", "--data", "over.tsv"} + numbers_), HasSubstr("--truncate"));
}

TEST_F(RealText, AModelOfLabelsGivesOnlyThoseAndPassesThemOn) {
  const Words train = {"train", "--data", SourceFile("tests/cases/labels.tsv"), "--steps", "2"};
  Output(train + Words{"--model-dir", "plain"});
  Output(train + Words{"--model-dir", "named", "--labels", "bill,late delivery,late", "--template",
                       "topic: {text}"});
  Output(train + Words{"--model-dir", "again", "--init", "named"});
  EXPECT_THAT(Read("again/config.gin"), HasSubstr("template = 'topic: {text}'"));
  for (const auto& [model, label] :
       {std::pair("plain", "2"), {"named", "late"}, {"again", "late delivery"}}) {
    for (const nlohmann::json& row :
         JsonLines(Output({"infer", "--model", model, "--json", "--input",
                           SourceFile("tests/cases/label-inputs.txt")}))) {
      const std::map<std::string, double> chances = row["probabilities"];
      double total = 0;
      for (const auto& [name, chance] : chances) {
        total += chance;
        EXPECT_LE(chance, chances.at(row["prediction"]));
      }
      EXPECT_NEAR(total, 1, 1e-4);
      EXPECT_TRUE(chances.size() == 3 && chances.contains(label)) << row;
    }
  }
  EXPECT_FALSE(ResultOf({"--model", "named", "--raw"}, "Hi").contains("probabilities"));
}

TEST_F(RealText, TheSearchIsSteeredAndNeverWritesAnUnknownToken) {
  EXPECT_THAT(
      ResultOf(numbers_ + Words{"--prefix", "three"}, "uno dos")["prediction"].get<std::string>(),
      ::testing::StartsWith("three"));
  EXPECT_THAT(
      ResultOf(numbers_ + Words{"--ban", "two"}, "uno dos")["prediction"].get<std::string>(),
      Not(HasSubstr("two")));
  const Words noise =
      Words{"infer", "--temperature", "99", "--n-best", "200", "--max-length", "40"} + numbers_;
  EXPECT_THAT(Output(noise + Words{"--raw"}, "uno"), HasSubstr("⁇"));
  EXPECT_THAT(Output(noise, "uno"), Not(HasSubstr("⁇")));
}

TEST_F(RealText, AnExportKeepsTheSearchUnlessItsFileIsEdited) {
  Output({"train", "--data", "pairs.tsv", "--model-dir", "m", "--steps", "30",
          "--gin.TrainingRun.architecture='t5'", "--gin.Decoding.no_repeat_ngram=1"});
  Output({"convert", "m", "hf", "--to", "hf"});
  const std::string text = "El gato vio la casa. Tengo una llave.";
  EXPECT_EQ(ResultOf({"--model", "hf"}, text), ResultOf({"--model", "m"}, text));
  nlohmann::json file = nlohmann::json::parse(Read("hf/generation_config.json"));
  EXPECT_TRUE(file["no_repeat_ngram_size"] == 1 && file["num_beams"] == 4 &&
              file["max_length"] > 256 && !file.contains("max_new_tokens"))
      << file;
  file["max_new_tokens"] = 2;
  dir_.Write("hf/generation_config.json", file.dump());
  EXPECT_EQ(ResultOf({"--model", "hf", "--min-length", "2"}, text)["hit_length_limit"], true);
  file["num_beams"] = 0;
  dir_.Write("hf/generation_config.json", file.dump());
  EXPECT_THAT(ErrorOf({"infer", "--model", "hf"}),
              HasSubstr("generation_config.json: num_beams is 0"));
}

TEST_F(RealText, ValidationPairsAreKeptOutOfTraining) {
  dir_.Write("pairs.tsv", "uno\tone\ndos\ttwo\ntres\tthree\ndos\ttwo\n");
  dir_.Write("valid.tsv", "dos\ttwo\nseis\tsix\n");
  for (const char* cache : {"0", "16"}) {
    EXPECT_THAT(
        Run(Train(cache, 2) +
            Words{"--valid", "valid.tsv", fmt::format("--gin.PairData.cache_above_mib={}", cache)})
            .err,
        AllOf(HasSubstr("2 training pair(s) are in the validation data"),
              HasSubstr("2 examples to train on")));
  }
}

TEST_F(RealText, AStartingModelThatIsNotBeatenStaysTheBest) {
  dir_.Write("valid.tsv", "uno dos\tone two\ntres uno\tthree one\n");
  dir_.Write("wrong.tsv", "uno tres\ttwo\ndos uno\ttwo\n");
  EXPECT_THAT(Run({"train", "--init", numbers_[1], "--data", "wrong.tsv", "--valid", "valid.tsv",
                   "--model-dir", "m", "--steps", "30", "--learning-rate", "0.02"})
                  .err,
              HasSubstr("the starting model, which stays the best"));
  EXPECT_EQ(Output({"infer", "--model", "m"}, "uno dos"), "one two\n");
  EXPECT_EQ(Output({"infer", "--model", "m", "--step", "30"}, "uno dos"), "two\n");
}

TEST_F(RealText, ATimeLimitBoundsTheFirstValidation) {
  dir_.Write("wrong.tsv", "uno tres\ttwo\ndos uno\ttwo\n");
  dir_.Write("valid.tsv", Repeated("uno dos\tone two\n", 5000));
  EXPECT_THAT(Run({"train", "--init", numbers_[1], "--data", "wrong.tsv", "--valid", "valid.tsv",
                   "--model-dir", "m", "--minutes", "0.001"})
                  .err,
              HasSubstr("validation takes only"));
  EXPECT_LT(JsonLines(Read("m/predictions/step_0.jsonl")).size(), 5000);
}

}  // namespace
}  // namespace pentad::testing
