#pragma once

#include <string_view>

#include "text/tokenizer/bundle.h"
#include "text/vocabulary_spec.h"

namespace pentad::text {

// The rules of a spec of Kind::kTokenizer. Each is followed by a token.

// This added token is the code of a language.
inline constexpr std::string_view kLanguageRule = "language:";
// This character is a piece, and is not normalised. As a whole token it would end its word, and the
// rest would gain a space.
inline constexpr std::string_view kPieceRule = "piece:";
// A text that holds this special token means its characters.
inline constexpr std::string_view kSpelledRule = "spelled:";

// Applies the added tokens and rules of `spec`. Errors call the vocabulary `name`.
void Extend(TokenizerData& data, const VocabularySpec& spec, std::string_view name);

}  // namespace pentad::text
