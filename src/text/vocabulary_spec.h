#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "text/vocabulary.h"

namespace pentad::text {

// All that defines a vocabulary. Its ids are the pieces or bytes, then the sentinels, counting
// down to <extra_id_0>, then the added tokens.
struct VocabularySpec {
  enum class Kind { kPieces, kBytes, kTokenizer };

  Kind kind = Kind::kPieces;
  // The contents of a SentencePiece model file; empty for bytes. For kTokenizer, a bundle of
  // what the files of a Hugging Face tokenizer say.
  std::string model;
  // Sentinels to append. A model that already ends in as many keeps those and gains none.
  int32_t extra_ids = 0;
  // Found in a text before it is normalised, so they may be anything, even a newline.
  std::vector<std::string> added_tokens;
  // The model must agree. Bytes have room for three, below them.
  SpecialIds special = {};
  // How tokens are found, where a Hugging Face tokenizer differs from SentencePiece: "words", or an
  // option of TokenOptions and its token, as in "single_word:<b>". Those of kTokenizer are listed
  // in tokenizer/extension.h.
  std::vector<std::string> rules = {};
  Languages languages = {};
};

// Errors call the vocabulary `name`. If its model has no normalisation rules, it brings text to NFC
// before encoding it.
std::unique_ptr<Vocabulary> MakeVocabulary(const VocabularySpec& spec, std::string_view name);

// Of all but the special ids and the languages. It may be stored.
uint64_t HashOfTokens(const VocabularySpec& spec);

// Adds the code of a language, whose id is the former size(). Throws InputError if the model has
// the code already, or has no codes.
VocabularySpec WithLanguage(VocabularySpec spec, const std::string& code);

// Whether every id means the same in both: a model with 100 sentinels inside it equals the bare
// model with 100 extra ids.
bool SameVocabulary(const VocabularySpec& a, const VocabularySpec& b);

}  // namespace pentad::text
