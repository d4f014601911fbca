#pragma once

#include <filesystem>

#include "text/vocabulary_spec.h"

namespace pentad::text {

// Reads the tokenizer of a Hugging Face model: spiece.model, or else tokenizer.json, or ByT5's
// bytes, with the sentinels and added tokens that the folder's other files declare.
VocabularySpec ReadHfTokenizer(const std::filesystem::path& folder);

// Writes files from which transformers' AutoTokenizer gives the same ids as MakeVocabulary(spec).
void WriteHfTokenizer(const std::filesystem::path& folder, const VocabularySpec& spec);

}  // namespace pentad::text
