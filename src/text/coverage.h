#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/vocabulary_spec.h"

namespace pentad::text {

struct Covering {
  // Every id of the first vocabulary keeps its meaning in this one.
  VocabularySpec spec;
  // The characters and runs of spaces that the first would lose or respell, most frequent first.
  std::vector<std::string> missing;
};

// Extends a vocabulary so that these texts come back from their ids as they were. They may still
// come back in NFC, without a single space at either end, and with a space for U+2581, which is
// SentencePiece's sign for one. Errors call the vocabulary `name`.
//
// A vocabulary of Kind::kTokenizer stays one that its class in transformers can follow. So runs of
// spaces are left to that class, as is all white space to mBART-25. M2M100 gains only the
// characters that it does not know, and then writes a space after each. For Marian with separate
// vocabularies those are reported, and nothing is added.
Covering Cover(const VocabularySpec& spec, std::span<const std::string> sources,
               std::span<const std::string> targets, std::string_view name);

}  // namespace pentad::text
