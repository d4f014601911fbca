#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "text/vocabulary_spec.h"

// The tokenizers of BART, mBART, Marian, M2M100, NLLB, Pegasus and T5Gemma, as Hugging Face stores
// them. T5's are in hf_tokenizer.h.
namespace pentad::text {

// Every file that ReadTokenizerFiles may open.
const std::vector<std::string>& TokenizerFileNames();

// Gives a spec of Kind::kTokenizer, without the tokens for which config.json has no rows. It throws
// InputError if the files ask for something that Pentad cannot do.
VocabularySpec ReadTokenizerFiles(const std::filesystem::path& folder);

// Writes files from which AutoTokenizer gives the same ids, except that it reads "</s>" and the
// like in a text as those ids whatever the rules say. It leaves config.json alone.
void WriteTokenizerFiles(const std::filesystem::path& folder, const VocabularySpec& spec);

}  // namespace pentad::text
