#include "documents/glossary.h"

#include <gtest/gtest.h>

#include "text/unicode.h"

namespace pentad::documents {
namespace {

TEST(Glossary, TakesTheLongestWholeTermOutsideCode) {
  Glossary glossary;
  for (const auto& [term, translation] : {std::pair{"file", "Datei"},
                                          {"file system", "Dateisystem"},
                                          {"US", "USA"},
                                          {"quick", "flink"},
                                          {"车站", "station"}})
    EXPECT_TRUE(glossary.Add(term, translation));
  EXPECT_TRUE(glossary.Add("file", "Datei"));
  EXPECT_FALSE(glossary.Add("file", "Akte"));
  const auto applied = [&](const char* text) {
    std::u32string result = text::DecodeUtf8(text);
    const std::vector<Glossary::Use> uses = glossary.UsesIn(result);
    for (auto use = uses.rbegin(); use != uses.rend(); ++use)
      result.replace(use->begin, use->end - use->begin, use->translation);
    return text::EncodeUtf8(result);
  };
  EXPECT_EQ(applied("The File system has a file, a profile and files."),
            "The Dateisystem has a Datei, a profile and files.");
  EXPECT_EQ(applied("Tell us of the US. Quick dogs are quick."),
            "Tell us of the USA. Flink dogs are flink.");
  EXPECT_EQ(applied("<b>Quick dogs</b> run. \"Quick\" is a word. `x` Quick."),
            "<b>Flink dogs</b> run. \"Flink\" is a word. `x` flink.");
  EXPECT_EQ(applied("See {file} at https://a.org/file or `a file`."),
            "See {file} at https://a.org/file or `a file`.");
  EXPECT_EQ(applied("火车站在哪里"), "火station在哪里");
}

}  // namespace
}  // namespace pentad::documents
