#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pentad::text {

// SentencePiece's sign for a space.
inline constexpr std::string_view kSpacePiece = "\u2581";

// The enumerators have the numbers of sentencepiece_model.proto.
struct Piece {
  enum class Type : uint8_t { kNormal = 1, kUnknown, kControl, kUserDefined, kUnused, kByte };

  std::string text;
  float score = 0;
  Type type = Type::kNormal;
};

struct PieceSettings {
  enum class Algorithm : uint8_t { kUnigram = 1, kBpe, kWord, kCharacter };

  Algorithm algorithm = Algorithm::kUnigram;
  bool byte_fallback = false;
  // The compiled normalisation rules; empty if there are none.
  std::string character_map;
  bool collapses_spaces = true;
  // Whether every word, the first too, starts with kSpacePiece.
  bool marks_word_starts = true;
};

// The contents of a SentencePiece model file.
struct PieceTable {
  // Without the sentinels that the file ends in.
  std::vector<Piece> pieces;
  int32_t sentinels = 0;
  PieceSettings settings;
  // The settings as the file has them, with those that only SentencePiece reads.
  std::string encoded_settings;
};

// Errors call the file `name`.
PieceTable ParsePieceTable(std::string_view model, std::string_view name);

[[noreturn]] void ThrowDamagedModel(std::string_view name);

// A model file is its pieces followed by its settings.
std::string EncodePieces(const std::vector<Piece>& pieces);
std::string EncodeSettings(const PieceSettings& settings);

// Gives `model` other normalisation rules.
void SetCharacterMap(std::string& model, std::string_view character_map);

// Makes `model` decode the unknown id as `text`.
void SetUnknownText(std::string& model, std::string_view text);

// "<extra_id_0>" for 0.
std::string SentinelName(int64_t index);

}  // namespace pentad::text
