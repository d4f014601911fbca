#include "text/tokenizer/extension.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "base/error.h"
#include "text/piece_table.h"
#include "text/tokenizer/character_map.h"
#include "text/unicode.h"

namespace pentad::text {
namespace {

using TokenSet = std::set<std::string, std::less<>>;

struct ExtensionRules {
  TokenSet languages, pieces, spelled;
};

ExtensionRules ParseExtensionRules(const VocabularySpec& spec, const TokenizerData& data,
                                   std::string_view name) {
  ExtensionRules rules;
  const std::unordered_set<std::string_view> own(data.tokens.begin(), data.tokens.end());
  const TokenSet added(spec.added_tokens.begin(), spec.added_tokens.end());
  for (const std::string& rule : spec.rules) {
    const std::string token = rule.substr(rule.find(':') + 1);
    const bool is_own = !token.empty() && own.contains(token);
    if (rule.starts_with(kLanguageRule) && added.contains(token) &&
        HasShapeOfCode(data.kind, token)) {
      rules.languages.insert(token);
    } else if (rule.starts_with(kPieceRule) && (is_own || added.contains(token)) &&
               DecodeUtf8(token).size() == 1 && data.kind != TokenizerClass::kBart &&
               data.kind != TokenizerClass::kM2m100) {
      rules.pieces.insert(token);
    } else if (rule.starts_with(kSpelledRule) && is_own) {
      rules.spelled.insert(token);
    } else {
      throw InputError("{} cannot follow the rule '{}'. Correct its rules, or upgrade Pentad.",
                       name, rule);
    }
  }
  TokenSet seen;
  for (size_t number = 1; const std::string& token : spec.added_tokens) {
    if (token.empty() || token.size() > kLongestToken || !IsValidUtf8(token)) {
      throw InputError(
          "added token {} of {} is empty, too long or not UTF-8. Correct it or leave it out.",
          number, name);
    }
    if (own.contains(token) || !seen.insert(token).second) {
      throw InputError("{} would have the token '{}' twice. Leave it out of the added tokens.",
                       name, token);
    }
    ++number;
  }
  return rules;
}

std::string MapWithout(const std::string& compiled, const TokenSet& characters) {
  CharacterMap map(compiled);
  for (const std::string& character : characters) map.Remove(character);
  return map.Compiled();
}

// SentencePiece must know each character, or it would give a run of them as one unknown piece.
std::string ModelWithPieces(const std::string& model, const TokenSet& characters,
                            const std::vector<std::string>& tokens, std::string_view name) {
  PieceTable table = ParsePieceTable(model, name);
  const std::unordered_set<std::string_view> with_ids(tokens.begin(), tokens.end());
  TokenSet lacking = characters;
  float least = 0;
  for (Piece& piece : table.pieces) {
    lacking.erase(piece.text);
    least = std::min(least, piece.score);
    if (piece.type != Piece::Type::kNormal || with_ids.contains(piece.text)) continue;
    // A longer piece that has no id would still lose the character.
    for (const char32_t character : DecodeUtf8(piece.text)) {
      if (characters.contains(EncodeUtf8({&character, 1}))) piece.type = Piece::Type::kUnused;
    }
  }
  for (const std::string& character : lacking) table.pieces.push_back({character, least});
  std::string extended = EncodePieces(table.pieces) + table.encoded_settings;
  const std::string map = MapWithout(table.settings.character_map, characters);
  if (map != table.settings.character_map) SetCharacterMap(extended, map);
  return extended;
}

}  // namespace

void Extend(TokenizerData& data, const VocabularySpec& spec, std::string_view name) {
  if (spec.extra_ids != 0) throw InputError("{} can have no sentinels. Set extra_ids to 0.", name);
  if (spec.added_tokens.empty() && spec.rules.empty()) return;
  if (!spec.added_tokens.empty() && !data.target_tokens.empty()) {
    throw InputError("{} numbers its sources and its targets apart, so it can gain no token.",
                     name);
  }
  const ExtensionRules rules = ParseExtensionRules(spec, data, name);
  for (const auto& [id, token] : data.whole_tokens) {
    if (rules.spelled.contains(data.tokens[id])) data.spelled.insert(id);
  }
  for (const std::string& token : spec.added_tokens) {
    const auto id = static_cast<int32_t>(data.tokens.size());
    data.tokens.push_back(token);
    const bool is_language = rules.languages.contains(token);
    // Marian's tags are entries of vocab.json like any other.
    if (rules.pieces.contains(token) || (is_language && data.kind == TokenizerClass::kMarian)) {
      data.piece_count = id + 1;
    } else {
      data.whole_tokens[id] = {.special = is_language};
    }
  }
  if (!data.scores.empty()) data.scores.resize(data.piece_count, std::ranges::min(data.scores));
  if (rules.pieces.empty()) return;
  data.character_map = MapWithout(data.character_map, rules.pieces);
  for (std::string* model : {&data.source_model, &data.target_model}) {
    if (!model->empty()) *model = ModelWithPieces(*model, rules.pieces, data.tokens, name);
  }
}

}  // namespace pentad::text
