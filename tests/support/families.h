#pragma once

#include <string>
#include <vector>

#include "support/files.h"

namespace pentad::testing {

// Those in tests/golden/families.
inline const std::vector<std::string> kGoldenFamilies = {
    "bart",   "mbart25", "mbart50", "marian", "marian_multi", "marian_separate",
    "m2m100", "nllb",    "pegasus", "madlad", "t5gemma"};

// Makes `folder` a small random model as transformers saved it, with its tokenizer.
inline void CopyGoldenModel(const std::string& family, const std::filesystem::path& folder) {
  using Options = std::filesystem::copy_options;
  std::filesystem::copy(SourceFile("tests/golden/tokenizers/" + family), folder,
                        Options::recursive);
  std::filesystem::copy(GoldenFile("families/" + family), folder,
                        Options::recursive | Options::overwrite_existing);
}

// English to German, as far as the family must be told.
inline std::vector<std::string> LanguageFlagsOf(const std::string& family) {
  if (family == "marian_multi" || family == "madlad") return {"--target-language", "de"};
  if (!family.starts_with("mbart") && family != "m2m100" && family != "nllb") return {};
  return {"--source-language", "en", "--target-language", "de"};
}

}  // namespace pentad::testing
