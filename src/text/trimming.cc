#include "text/trimming.h"

#include <algorithm>
#include <unordered_set>

#include "text/piece_table.h"
#include "text/unicode.h"

namespace pentad::text {

TrimmedVocabulary Trimmed(const VocabularySpec& spec, const std::vector<bool>& is_used) {
  const PieceTable table = ParsePieceTable(spec.model, "the vocabulary");
  const std::vector<Piece>& pieces = table.pieces;
  // BPE reaches a piece by joining its parts.
  std::unordered_set<std::string_view> parts;
  for (size_t id = 0; id < pieces.size(); ++id) {
    if (!is_used[id] || table.settings.algorithm != PieceSettings::Algorithm::kBpe) continue;
    for (std::string_view text = pieces[id].text; !text.empty(); text.remove_prefix(1)) {
      for (size_t size = 1; size <= text.size(); ++size) parts.insert(text.substr(0, size));
    }
  }
  // Pieces are in order of their scores. The special ids must not move.
  const auto [pad, end, unknown, start] = spec.special;
  const int64_t last_sure = std::max<int64_t>({std::ssize(pieces) / 4, pad, end, unknown, start});

  TrimmedVocabulary trimmed{spec, {}};
  std::vector<Piece> kept;
  for (int32_t id = 0; id < std::ssize(is_used); ++id) {
    if (id < std::ssize(pieces)) {
      const Piece& piece = pieces[id];
      if (id > last_sure && !is_used[id] && piece.type == Piece::Type::kNormal &&
          DecodeUtf8(piece.text).size() > 1 && !parts.contains(piece.text))
        continue;
      kept.push_back(piece);
    }
    trimmed.former_ids.push_back(id);
  }
  trimmed.spec.model = EncodePieces(kept) + table.encoded_settings;
  trimmed.spec.extra_ids = std::max(spec.extra_ids, table.sentinels);
  return trimmed;
}

}  // namespace pentad::text
