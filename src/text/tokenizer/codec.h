#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/languages.h"
#include "text/token_rules.h"
#include "text/tokenizer/bundle.h"
#include "text/tokenizer/character_map.h"
#include "text/vocabulary_spec.h"

namespace pentad::text {

enum class Side : uint8_t { kSource, kTarget };

// All of a tokenizer that no language changes, ready for use by any number of threads.
class Codec {
 public:
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;

  const TokenizerData& data() const { return data_; }
  const LanguageCodes& language_codes() const { return language_codes_; }
  // The whole tokens that are looked for before the text is normalised.
  const TokenFinder& finder() const { return raw_tokens_; }

  std::vector<int32_t> Encode(std::string_view text, Side side) const;
  // It skips the special tokens other than the unknown one. No id may be negative.
  std::string Decode(std::span<const int32_t> ids, Side side) const;

 protected:
  explicit Codec(TokenizerData data);

  // The unknown token's text, if the id has no other.
  const std::string& TextOf(int32_t id, Side side) const;

  const TokenizerData data_;

 private:
  std::string Normalized(std::string_view text) const;

  // `text` is normalised and not empty, and holds no whole token.
  virtual void AppendStretch(std::string_view text, Side side, std::vector<int32_t>& ids) const = 0;
  virtual std::string Joined(std::span<const int32_t> ids, Side side) const = 0;

  CharacterMap map_;
  TokenFinder raw_tokens_, normalized_tokens_;
  LanguageCodes language_codes_;
};

std::string WithAllReplaced(std::string_view text, std::string_view from, std::string_view to);

// Errors of these two are clauses that do not name the vocabulary.
std::unique_ptr<Codec> MakePipelineCodec(TokenizerData data);
std::unique_ptr<Codec> MakeSentencePieceCodec(TokenizerData data);

// The last few are kept, so a run that asks again and again parses once. `hash` is
// HashOfTokens(spec). Errors call the vocabulary `name`.
std::shared_ptr<const Codec> SharedCodec(const VocabularySpec& spec, uint64_t hash,
                                         std::string_view name);
std::shared_ptr<const Codec> SharedCodec(const VocabularySpec& spec, std::string_view name);

}  // namespace pentad::text
