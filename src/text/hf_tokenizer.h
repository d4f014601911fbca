#pragma once

#include <filesystem>

#include "text/vocabulary_spec.h"

namespace pentad::text {

// Reads the tokenizer of a Hugging Face model: spiece.model, or else tokenizer.json, or ByT5's
// bytes, with the sentinels and added tokens that the folder's other files declare, and the rules
// under which it gives transformers' ids. It throws InputError if there are no such rules. The
// special ids are the folder's, as MADLAD needs. The unknown id decodes as "<unk>", as in
// transformers, unless WriteHfTokenizer wrote the folder.
VocabularySpec ReadHfTokenizer(const std::filesystem::path& folder);

// Writes files from which transformers' AutoTokenizer gives the same ids as MakeVocabulary(spec),
// or throws InputError if there can be none. It still differs in two ways: it reads "</s>", "<unk>"
// and "<pad>" in a text as those ids whatever the rules say and, if there are added tokens that
// keep their spaces, keeps a text's final space.
void WriteHfTokenizer(const std::filesystem::path& folder, const VocabularySpec& spec);

}  // namespace pentad::text
