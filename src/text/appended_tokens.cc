#include "text/appended_tokens.h"

#include "base/error.h"
#include "text/unicode.h"

namespace pentad::text {
namespace {

constexpr int32_t kMostSentinels = 100'000;

}  // namespace

AppendedTokens::AppendedTokens(const VocabularySpec& spec, const PieceTable& table,
                               std::string_view name)
    : first_id_(spec.kind == VocabularySpec::Kind::kBytes
                    ? kByteVocabularySize
                    : static_cast<int32_t>(table.pieces.size())),
      sentinel_count_(CountSentinels(spec, table, name)),
      rules_(TokenRules::Parse(spec.rules, name)) {
  for (int32_t i = sentinel_count_ - 1; i >= 0; --i) texts_.push_back(SentinelName(i));
  texts_.insert(texts_.end(), spec.added_tokens.begin(), spec.added_tokens.end());
  std::map<std::string_view, int32_t> ids;
  for (int32_t id = first_id_; id < end_id(); ++id) {
    if (TextOf(id).empty() || !IsValidUtf8(TextOf(id))) {
      throw InputError("added token {} of {} is empty or not UTF-8. Correct it or leave it out.",
                       id - first_id_ - sentinel_count_ + 1, name);
    }
    if (!ids.emplace(TextOf(id), id).second) {
      throw InputError("{} would have the token '{}' twice. Leave it out of the added tokens.",
                       name, TextOf(id));
    }
    all_tokens_[id] = TextOf(id);
  }
  for (int32_t id = 0; const Piece& piece : table.pieces) {
    if (ids.contains(piece.text)) {
      throw InputError("{} already has the subword '{}'. Leave it out of the {}.", name, piece.text,
                       IsSentinel(ids.at(piece.text)) ? "extra ids" : "added tokens");
    }
    if (rules_.Of(piece.text).is_token) all_tokens_[id] = piece.text;
    ++id;
  }
  const int32_t special_ids[] = {spec.special.pad, spec.special.end, spec.special.unknown};
  for (size_t i = 0; const std::string& token : SpecialTokensOf(spec, table)) {
    if (rules_.Of(token).is_token) all_tokens_[special_ids[i]] = token;
    ++i;
  }
  for (const auto& [id, token] : all_tokens_) finder_.Add(token, id, rules_.Of(token));
}

std::vector<std::string> SpecialTokensOf(const VocabularySpec& spec, const PieceTable& table) {
  std::vector<std::string> texts = {"<pad>", "</s>", "<unk>"};
  for (size_t i = 0;
       const int32_t id : {spec.special.pad, spec.special.end, spec.special.unknown}) {
    if (id >= 0 && id < std::ssize(table.pieces)) texts[i] = table.pieces[id].text;
    ++i;
  }
  return texts;
}

PieceTable PiecesOf(const VocabularySpec& spec, std::string_view name) {
  if (spec.kind == VocabularySpec::Kind::kPieces) return ParsePieceTable(spec.model, name);
  if (spec.kind == VocabularySpec::Kind::kTokenizer) throw Error("{} is not a T5's.", name);
  if (!spec.model.empty()) throw Error("{} is of bytes, yet has a SentencePiece model.", name);
  return {};
}

LanguageCodes MadladTagsOf(const VocabularySpec& spec, const PieceTable& table) {
  LanguageCodes tags;
  int32_t id = 0;
  const auto consider = [&](const std::string& token) {
    const bool is_tag = token.size() >= 5 && LeadingTag(token, kMadladTag) == token;
    if (is_tag && token[2] >= 'a' && token[2] <= 'z') tags.push_back({token, id});
    ++id;
  };
  for (const Piece& piece : table.pieces) consider(piece.text);
  if (tags.empty()) return tags;
  id += CountSentinels(spec, table, "the vocabulary");
  for (const std::string& token : spec.added_tokens) consider(token);
  return tags;
}

int32_t CountSentinels(const VocabularySpec& spec, const PieceTable& table, std::string_view name) {
  if (spec.extra_ids < 0 || spec.extra_ids > kMostSentinels) {
    throw InputError("{} cannot have {} extra ids. Ask for 0 to {}; T5 has 100.", name,
                     spec.extra_ids, kMostSentinels);
  }
  if (table.sentinels == 0) return spec.extra_ids;
  if (spec.extra_ids != 0 && spec.extra_ids != table.sentinels) {
    throw InputError("{} already ends in {} sentinels, so it cannot have {}. Set extra_ids to 0.",
                     name, table.sentinels, spec.extra_ids);
  }
  return table.sentinels;
}

}  // namespace pentad::text
