#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The tokenizer classes of transformers. Each fixes its own steps, and takes from tokenizer.json
// only the pieces, the character map and, in Gemma, the template.
namespace pentad::text {

enum class TokenizerClass : uint8_t {
  kBart,
  kMbart25,
  kMbart50,
  kM2m100,
  kNllb,
  kMarian,
  kPegasus,
  kGemma
};

// How a word becomes pieces: as in the tokenizers library, or by SentencePiece itself.
enum class Splitting : uint8_t { kBpe, kUnigram, kSentencePiece };

struct ClassTraits {
  TokenizerClass kind;
  std::string_view name, model_type;
  Splitting splitting;
  // Empty if it has no language codes.
  std::string_view example_code;

  // Whether every source and target carries the code of its language.
  bool frames_languages() const { return !example_code.empty() && kind != TokenizerClass::kMarian; }
};

const ClassTraits& TraitsOf(TokenizerClass kind);

// These give null if there is none. A type that has two classes gives mBART-25's or M2M100's.
const ClassTraits* ClassNamed(std::string_view name);
const ClassTraits* ClassOfModelType(std::string_view model_type);

// The language codes that the class adds by itself. `code_set` is M2M100's language_codes.
std::vector<std::string> BuiltInCodes(TokenizerClass kind, std::string_view code_set = {});

bool HasShapeOfCode(TokenizerClass kind, std::string_view token);

}  // namespace pentad::text
