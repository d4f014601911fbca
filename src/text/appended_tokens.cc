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
      sentinel_count_(CountSentinels(spec, table, name)) {
  for (int32_t i = sentinel_count_ - 1; i >= 0; --i) texts_.push_back(SentinelName(i));
  texts_.insert(texts_.end(), spec.added_tokens.begin(), spec.added_tokens.end());
  for (int32_t id = first_id_; id < end_id(); ++id) {
    if (TextOf(id).empty() || !IsValidUtf8(TextOf(id))) {
      throw InputError("added token {} of {} is empty or not UTF-8. Correct it or leave it out.",
                       id - first_id_ - sentinel_count_ + 1, name);
    }
    if (!Recognize(TextOf(id), id)) {
      throw InputError("{} would have the token '{}' twice. Leave it out of the added tokens.",
                       name, TextOf(id));
    }
  }
  for (const Piece& piece : table.pieces) {
    if (ids_.contains(piece.text)) {
      throw InputError("{} already has the piece '{}'. Leave it out of the {}.", name, piece.text,
                       IsSentinel(ids_.at(piece.text)) ? "extra ids" : "added tokens");
    }
  }
}

bool AppendedTokens::Recognize(const std::string& text, int32_t id) {
  lengths_by_first_byte_[static_cast<unsigned char>(text[0])].insert(text.size());
  return ids_.emplace(text, id).second;
}

std::optional<AppendedTokens::Match> AppendedTokens::Find(std::string_view text) const {
  for (size_t start = 0; start < text.size(); ++start) {
    for (const size_t length : lengths_by_first_byte_[static_cast<unsigned char>(text[start])]) {
      const auto token = ids_.find(text.substr(start, length));
      if (token != ids_.end()) return Match{start, token->first.size(), token->second};
    }
  }
  return std::nullopt;
}

PieceTable PiecesOf(const VocabularySpec& spec, std::string_view name) {
  if (spec.kind == VocabularySpec::Kind::kPieces) return ParsePieceTable(spec.model, name);
  if (!spec.model.empty()) throw Error("{} is of bytes, yet has a SentencePiece model.", name);
  return {};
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
