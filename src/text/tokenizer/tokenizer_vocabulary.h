#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "text/vocabulary_spec.h"

// What the functions of vocabulary_spec.h do for Kind::kTokenizer.
namespace pentad::text {

// `hash` is HashOfTokens(spec).
std::unique_ptr<Vocabulary> MakeTokenizerVocabulary(const VocabularySpec& spec, uint64_t hash,
                                                    std::string_view name);

VocabularySpec WithTokenizerLanguage(VocabularySpec spec, const std::string& code);

bool SameTokenizer(const VocabularySpec& a, const VocabularySpec& b);

}  // namespace pentad::text
