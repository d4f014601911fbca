#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/appended_tokens.h"
#include "text/piece_table.h"

// The tokenizer.json of Hugging Face's tokenizers library, as far as it can describe SentencePiece.
namespace pentad::text {

struct TokenizerJson {
  // These may end in sentinels.
  std::vector<Piece> pieces;
  PieceSettings settings;
  std::map<int64_t, std::string> added_tokens;
  std::map<std::string, TokenOptions> options;
  // Something in the file that SentencePiece cannot do; empty if there is none.
  std::string unsupported;

  // What its pipeline does with spaces. It matters only to a class that follows the pipeline.
  bool splits_words = false;
  // Whether the spaces before a token are dropped.
  bool trims_stretches = false;
  // Something in the pipeline that TokenRules cannot say; empty if there is none.
  std::string unsupported_pipeline;
};

std::string EncodeBase64(const std::string& bytes);
// Empty if the text is not base64.
std::optional<std::string> DecodeBase64(std::string text);

// The steps of a normaliser or pre-tokenizer: none, one, or a sequence under `list`.
nlohmann::json StepsOf(const nlohmann::json& file, const char* stage, const char* list);

// Empty if `file` has nothing or null there.
std::string TextUnder(const nlohmann::json& file, const char* key);
// Likewise. Of a list, the first counts. A number that no id can be gives -1.
std::optional<int32_t> ReadTokenId(const nlohmann::json& file, const char* key);

// Of an added token, as any of the tokenizer's files describes one.
TokenOptions ReadTokenOptions(const nlohmann::json& token);
nlohmann::json DescribeToken(const std::string& text, const TokenOptions& options, bool special);

// Errors call the file `name`.
TokenizerJson ParseTokenizerJson(std::string_view contents, std::string_view name);

// Throws InputError if the format cannot describe the vocabulary.
std::string FormatTokenizerJson(const PieceTable& table, const AppendedTokens& appended,
                                const SpecialIds& special);

}  // namespace pentad::text
