// Marian's and M2M100's: SentencePiece gives the pieces, and vocab.json their ids.

#include <sentencepiece_processor.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "text/long_text.h"
#include "text/piece_table.h"
#include "text/tokenizer/codec.h"
#include "text/unicode.h"

namespace pentad::text {
namespace {

class SentencePieceCodec final : public Codec {
 public:
  explicit SentencePieceCodec(TokenizerData data) : Codec(std::move(data)) {
    Load(data_.source_model, source_);
    if (is_marian()) Load(data_.target_model, target_);
    source_ids_ = Numbered(data_.tokens);
    if (!data_.target_tokens.empty()) target_ids_ = Numbered(data_.target_tokens);
  }

 private:
  using Ids = std::unordered_map<std::string_view, int32_t>;

  struct Model {
    sentencepiece::SentencePieceProcessor processor;
    // Whether a text gives the same pieces when it is cut before a space.
    bool parts_at_spaces = false;
  };

  bool is_marian() const { return data_.kind == TokenizerClass::kMarian; }

  void Load(std::string file, Model& model) const {
    constexpr std::string_view kName = "its SentencePiece model";
    const PieceTable table = ParsePieceTable(file, kName);
    // SentencePiece trusts the map.
    const CharacterMap checked(table.settings.character_map);
    SetUnknownText(file, data_.tokens[data_.unknown]);
    const auto status = model.processor.LoadFromSerializedProto(file);
    if (!status.ok()) throw InputError("{} is invalid ({})", kName, status.ToString());
    model.parts_at_spaces = table.settings.marks_word_starts && table.settings.collapses_spaces &&
                            std::ranges::none_of(table.pieces, [](const Piece& piece) {
                              return piece.text.find(kSpacePiece, 1) != std::string::npos;
                            });
  }

  Ids Numbered(const std::vector<std::string>& tokens) const {
    Ids ids(tokens.size());
    for (int32_t id = 0; const std::string& token : tokens) ids[token] = id++;
    for (const auto& [id, token] : data_.whole_tokens) ids[data_.tokens[id]] = id;
    for (const int32_t id : data_.spelled) ids.erase(data_.tokens[id]);
    return ids;
  }

  void AppendStretch(std::string_view text, Side side, std::vector<int32_t>& ids) const override {
    const bool is_target = side == Side::kTarget && is_marian();
    const Model& model = is_target ? target_ : source_;
    const Ids& known = is_target && !target_ids_.empty() ? target_ids_ : source_ids_;
    const auto append = [&](std::string_view piece) {
      const auto found = known.find(piece);
      ids.push_back(found != known.end() ? found->second : data_.unknown);
    };
    if (const std::string_view tag = LeadingTag(text, kMarianTag); is_marian() && !tag.empty()) {
      append(tag);
      text.remove_prefix(tag.size());
    }
    std::vector<std::string> pieces;
    while (!text.empty()) {
      const std::string_view part =
          model.parts_at_spaces ? text.substr(0, text.find(' ', kEncodedPartBytes)) : text;
      const auto status = model.processor.Encode(part, &pieces);
      if (!status.ok()) throw Error("SentencePiece cannot encode a text: {}", status.ToString());
      for (const std::string& piece : pieces) append(piece);
      text.remove_prefix(part.size());
    }
  }

  std::string Joined(std::span<const int32_t> ids, Side side) const override {
    std::vector<std::string> pieces;
    for (const int32_t id : ids) pieces.push_back(TextOf(id, side));
    const Model& model = side == Side::kTarget && !target_ids_.empty() ? target_ : source_;
    std::string text;
    const auto status = model.processor.Decode(pieces, &text);
    if (!status.ok()) throw Error("SentencePiece cannot decode ids: {}", status.ToString());
    // A piece of Marian's other model comes through with its mark.
    if (is_marian()) text = WithAllReplaced(text, kSpacePiece, " ");
    return std::string(TrimSpace(text));
  }

  Model source_, target_;
  Ids source_ids_, target_ids_;
};

}  // namespace

std::unique_ptr<Codec> MakeSentencePieceCodec(TokenizerData data) {
  return std::make_unique<SentencePieceCodec>(std::move(data));
}

}  // namespace pentad::text
