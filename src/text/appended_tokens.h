#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "text/languages.h"
#include "text/piece_table.h"
#include "text/token_rules.h"
#include "text/vocabulary_spec.h"

namespace pentad::text {

// The ids of a byte vocabulary: the special ones, then the bytes.
inline constexpr int32_t kFirstByteId = 3;
inline constexpr int32_t kByteVocabularySize = kFirstByteId + 256;

// The sentinels and added tokens that follow a vocabulary's pieces or bytes.
class AppendedTokens {
 public:
  // `table` is the parsed model of `spec`; empty for bytes. Errors call the vocabulary `name`.
  AppendedTokens(const VocabularySpec& spec, const PieceTable& table, std::string_view name);

  int32_t first_id() const { return first_id_; }
  int32_t end_id() const { return first_id_ + static_cast<int32_t>(texts_.size()); }
  int32_t sentinel_count() const { return sentinel_count_; }
  int32_t added_count() const { return end_id() - first_id_ - sentinel_count_; }
  bool IsSentinel(int32_t id) const { return id >= first_id_ && id < first_id_ + sentinel_count_; }
  const std::string& TextOf(int32_t id) const { return texts_[id - first_id_]; }

  const TokenRules& rules() const { return rules_; }
  // These tokens, and the pieces that the rules make tokens of, by id.
  const std::map<int32_t, std::string>& all_tokens() const { return all_tokens_; }
  const TokenFinder& finder() const { return finder_; }

 private:
  int32_t first_id_;
  int32_t sentinel_count_;
  TokenRules rules_;
  std::vector<std::string> texts_;
  std::map<int32_t, std::string> all_tokens_;
  TokenFinder finder_;
};

// The texts of the padding, the end and the unknown id, in that order.
std::vector<std::string> SpecialTokensOf(const VocabularySpec& spec, const PieceTable& table);

// The parsed model of `spec`; empty for bytes.
PieceTable PiecesOf(const VocabularySpec& spec, std::string_view name);

// MADLAD's tags, such as "<2de>". Added tokens of that shape count only if some pieces have it.
LanguageCodes MadladTagsOf(const VocabularySpec& spec, const PieceTable& table);

// How many sentinels follow the pieces or bytes.
int32_t CountSentinels(const VocabularySpec& spec, const PieceTable& table, std::string_view name);

}  // namespace pentad::text
