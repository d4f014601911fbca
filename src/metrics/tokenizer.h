#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pentad::metrics {

// The ways in which BLEU splits a sentence into words, under sacrebleu's names.
enum class Tokenizer {
  k13a,   // mteval-v13a, WMT's standard: splits off ASCII punctuation only.
  kIntl,  // mteval-v14's international mode: splits off all Unicode punctuation and symbols.
};

std::string_view TokenizerName(Tokenizer tokenizer);

// Throws InputError unless `name` is "13a" or "intl".
Tokenizer ParseTokenizer(std::string_view name);

std::vector<std::u32string> Tokenize(std::string_view sentence, Tokenizer tokenizer);

}  // namespace pentad::metrics
