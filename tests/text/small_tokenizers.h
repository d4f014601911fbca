#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/files.h"
#include "support/files.h"
#include "text/hf_tokenizer.h"
#include "text/tokenizer_files.h"

// The folders that tests/parity/golden_tokenizers.py writes.
namespace pentad::text {

inline const std::vector<std::string> kTokenizerFamilies = {
    "bart",   "mbart25", "mbart50", "marian", "marian_multi", "marian_separate",
    "m2m100", "nllb",    "pegasus", "madlad", "t5gemma"};

inline std::filesystem::path SmallTokenizerFolder(const std::string& family) {
  return testing::GoldenFile("tokenizers/" + family);
}

inline VocabularySpec ReadFamily(const std::string& family, const std::filesystem::path& folder) {
  return family == "madlad" ? ReadHfTokenizer(folder) : ReadTokenizerFiles(folder);
}

inline void WriteAnyTokenizer(const std::filesystem::path& folder, const VocabularySpec& spec) {
  (spec.kind == VocabularySpec::Kind::kTokenizer ? WriteTokenizerFiles : WriteHfTokenizer)(folder,
                                                                                           spec);
}

inline VocabularySpec SmallTokenizer(const std::string& family, const Languages& languages = {}) {
  VocabularySpec spec = ReadFamily(family, SmallTokenizerFolder(family));
  spec.languages = languages;
  return spec;
}

inline std::unique_ptr<Vocabulary> SmallVocabulary(const std::string& family,
                                                   const Languages& languages = {}) {
  return MakeVocabulary(SmallTokenizer(family, languages), family);
}

// English to German, if the family can be told so.
inline Languages UsualLanguages(const std::string& family) {
  const bool has_none = family == "bart" || family == "pegasus" || family == "t5gemma";
  return has_none ? Languages() : Languages{"en", "de"};
}

inline std::vector<int32_t> FramedSource(const Vocabulary& vocabulary, std::string_view text) {
  const Frame& frame = vocabulary.frame();
  std::vector<int32_t> ids = frame.before_source;
  for (const int32_t id : vocabulary.Encode(text)) ids.push_back(id);
  if (frame.ends_source) ids.push_back(vocabulary.special().end);
  for (const int32_t id : frame.after_source) ids.push_back(id);
  return ids;
}

// A copy that a test may change.
class TokenizerCopy : public testing::TempDir {
 public:
  explicit TokenizerCopy(const std::string& family) {
    std::filesystem::copy(SmallTokenizerFolder(family), path());
  }

  void Remove(const char* name) const { std::filesystem::remove(path() / name); }

  // As RFC 7386 has it: null removes a key.
  void Patch(const char* name, std::string_view patch) const {
    nlohmann::json file = nlohmann::json::parse(ReadFile(path() / name));
    file.merge_patch(nlohmann::json::parse(patch));
    Write(name, file.dump());
  }
};

}  // namespace pentad::text
