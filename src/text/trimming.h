#pragma once

#include "text/vocabulary_spec.h"

namespace pentad::text {

struct TrimmedVocabulary {
  VocabularySpec spec;
  std::vector<int32_t> former_ids;  // Of each of its own.
};

// For a SentencePiece vocabulary, with a flag for each id. It keeps the pieces that are used, which
// gives their texts the same pieces as before. So that any other text can still be spelt, it also
// keeps single characters, the commonest quarter of the pieces, and all but the ordinary ones.
TrimmedVocabulary Trimmed(const VocabularySpec& spec, const std::vector<bool>& is_used);

}  // namespace pentad::text
