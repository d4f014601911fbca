#include <gmock/gmock.h>

#include "decode/passage.h"
#include "text/vocabulary_spec.h"

namespace pentad::decode {
namespace {

// The input of the last sentence's second search, once the first has given `translation`. Empty if
// there is none.
std::string InputAfter(const std::string& source, const std::string& translation,
                       int64_t source_limit = 200) {
  const auto bytes = text::MakeVocabulary(
      {.kind = text::VocabularySpec::Kind::kBytes, .model = {}, .added_tokens = {}}, "bytes");
  GeneratorOptions options;
  options.limits.source = source_limit;
  options.text = {.raw = false, .by_sentence = true, .before = "say: ", .reads_bytes = true};
  const PassageMaker maker(*bytes, options);
  documents::Glossary glossary;
  for (const auto& [term, wanted] : {std::pair{"window", "fenêtre"},
                                     {"file", "fichier"},
                                     {"US", "USA"},
                                     {"car", "BMW X1"},
                                     {"文件", "file"},
                                     {"窗口", "window"}})
    glossary.Add(term, wanted);
  const Passage passage = maker.Make("say: " + source, 0, {},
                                     [&](documents::Text text) { return glossary.UsesIn(text); });
  std::vector<Hypothesis> found = {{.tokens = bytes->Encode(translation)}};
  const std::optional<Request> again =
      passage.KeepThoseWithTerms(passage.requests.size() - 1, found);
  return again ? bytes->Decode(again->inputs) : "";
}

TEST(Terms, ThatTheModelMissedArePutInTheirSourcesPlaces) {
  const std::string source = "Hi. Close the window, and save the file.";
  EXPECT_EQ(InputAfter(source, "La fenêtre, le fichier."), "");
  EXPECT_EQ(InputAfter(source, "La vitre, le fichier."),
            "say: Close the fenêtre, and save the file.");
  EXPECT_EQ(InputAfter(source, "La vitre, la lime."),
            "say: Close the fenêtre, and save the fichier.");
  EXPECT_EQ(InputAfter(source, "La vitre.", 43), "say: Close the window, and save the file.");
}

TEST(Terms, AreFoundAgainInTheMaskedSentence) {
  for (const auto& [source, expected] :
       {std::pair{"<b>Window sizes are saved.</b>", "Fenêtre sizes are saved."},
        {"THEY SAILED TO THE US LAST YEAR.", "They sailed to the USA last year."},
        {"Let us profile a US file.", "Let us profile a USA fichier."},
        {"文件窗口", "file window"},
        {"Give `foo` the car.", "Give X2 the BMW X1."}})
    EXPECT_EQ(InputAfter(source, "Non."), std::string("say: ") + expected);
}

}  // namespace
}  // namespace pentad::decode
