#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "text/token_rules.h"
#include "text/tokenizer/bpe.h"
#include "text/tokenizer/classes.h"

namespace pentad::text {

// Far beyond any real tokenizer. They bound the time and memory that a stranger's files can cost.
inline constexpr int32_t kMostTokens = 1 << 20;
inline constexpr size_t kLongestToken = 1024, kLargestBundle = 64 << 20;

// One that is looked for in a text before the rest is split into pieces.
struct WholeToken {
  TokenOptions options = {};
  // Decoding skips it.
  bool special = false;
};

// What a tokenizer's files say, whichever of them said it.
struct TokenizerData {
  TokenizerClass kind = TokenizerClass::kBart;
  // By id, and empty where an id has none. The first `piece_count` are the model's pieces.
  std::vector<std::string> tokens;
  int32_t piece_count = 0;
  // Empty unless Marian's targets have ids of their own.
  std::vector<std::string> target_tokens;
  std::map<int32_t, WholeToken> whole_tokens;
  int32_t unknown = 0;

  // One for each piece of a unigram model.
  std::vector<double> scores;
  std::vector<Merge> merges;
  std::string character_map;
  // Files of SentencePiece. Only Marian has the second.
  std::string source_model, target_model;

  // What precedes a source whatever its language, and whether the end token follows it.
  std::vector<int32_t> before_source;
  bool ends_source = true;
  bool adds_prefix_space = false;
  // Whether decoding takes out the space before punctuation.
  bool cleans_up_spaces = false;
  // What a Marian model says it translates between. Either may be a group, such as "ROMANCE".
  std::string source_language, target_language;
  // Those of the model's embedding; 0 if unknown.
  int32_t rows = 0;
  // The keys of tokenizer_config.json that an export hands on, as JSON.
  std::string kept_settings = "{}";

  // The special tokens that a text spells like any other word. Only a spec's rules give these, so
  // they are not stored.
  std::set<int32_t> spelled;

  const ClassTraits& traits() const { return TraitsOf(kind); }
};

// Throws InputError, with a clause that names no file, unless every id is in range and every token
// is UTF-8.
void CheckTokenizerData(const TokenizerData& data);

// A bundle is the line "pentad-tokenizer-1" and a protobuf message, whose fields are in bundle.cc.
std::string EncodeBundle(const TokenizerData& data);
// Its errors are clauses too.
TokenizerData ParseBundle(std::string_view bundle);

}  // namespace pentad::text
