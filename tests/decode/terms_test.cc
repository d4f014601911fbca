#include <gmock/gmock.h>

#include "decode/passage.h"
#include "text/vocabulary_spec.h"

namespace pentad::decode {
namespace {

// The input of the second search, once the first has given `translation`. Empty if there is none.
std::string InputAfter(const std::string& translation, int64_t source_limit = 200) {
  const auto bytes = text::MakeVocabulary(
      {.kind = text::VocabularySpec::Kind::kBytes, .model = {}, .added_tokens = {}}, "bytes");
  GeneratorOptions options;
  options.limits.source = source_limit;
  options.text = {.raw = false, .by_sentence = true, .before = "say: ", .reads_bytes = true};
  const PassageMaker maker(*bytes, options);
  documents::Glossary glossary;
  glossary.Add("window", "Dialogfeld");
  glossary.Add("file", "Datei");
  Passage passage = maker.Make("say: Hi. Close the window, and save the file.", 0);
  passage.RequireTerms([&](documents::Text sentence) { return glossary.UsesIn(sentence); });
  std::vector<Hypothesis> found = {{.tokens = bytes->Encode(translation)}};
  const std::optional<Request> again = passage.KeepThoseWithTerms(1, found);
  if (!again) return "";
  EXPECT_EQ(again->terms.size(), 2);
  return bytes->Decode(again->inputs);
}

TEST(Terms, ThatTheModelMissedArePutInTheirSourcesPlaces) {
  EXPECT_EQ(InputAfter("Dialogfeld zu, Datei sichern."), "");
  EXPECT_EQ(InputAfter("Fenster zu, Datei sichern."),
            "say: Close the Dialogfeld, and save the file.");
  EXPECT_EQ(InputAfter("Fenster zu, Akte sichern."),
            "say: Close the Dialogfeld, and save the Datei.");
}

TEST(Terms, NeverPushWordsOverTheSourceLimit) {
  EXPECT_EQ(InputAfter("Fenster zu.", 43), "say: Close the window, and save the file.");
}

}  // namespace
}  // namespace pentad::decode
