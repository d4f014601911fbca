#include "text/piece_table.h"

#include "base/error.h"
#include "base/protobuf.h"

namespace pentad::text {
namespace {

// Field numbers of sentencepiece_model.proto.
enum ModelField : uint8_t { kPieces = 1, kTrainerSpec = 2, kNormalizerSpec = 3, kSelfTest = 4 };
enum PieceField : uint8_t { kPieceText = 1, kPieceScore = 2, kPieceType = 3 };
enum TrainerField : uint8_t {
  kModelType = 3,
  kSpaceAsSuffix = 24,
  kByteFallback = 35,
  kUnknownSurface = 44
};
enum NormalizerField : uint8_t {
  kCharacterMap = 2,
  kDummyPrefix = 3,
  kRemoveExtraSpaces = 4,
  kEscapeSpaces = 5
};

Piece ParsePiece(std::string_view message) {
  Piece piece;
  for (protobuf::Reader reader(message); const auto field = reader.Next();) {
    if (field->number == kPieceText) piece.text = field->AsBytes();
    if (field->number == kPieceScore) piece.score = field->AsFloat();
    if (field->number == kPieceType) piece.type = static_cast<Piece::Type>(field->AsVarint());
  }
  return piece;
}

void ParseTrainerSpec(std::string_view message, PieceSettings& settings) {
  for (protobuf::Reader reader(message); const auto field = reader.Next();) {
    if (field->number == kModelType) {
      settings.algorithm = static_cast<PieceSettings::Algorithm>(field->AsVarint());
    }
    if (field->number == kByteFallback) settings.byte_fallback = field->AsVarint() != 0;
    if (field->number == kSpaceAsSuffix) settings.marks_word_starts &= field->AsVarint() == 0;
  }
}

void ParseNormalizerSpec(std::string_view message, PieceSettings& settings) {
  for (protobuf::Reader reader(message); const auto field = reader.Next();) {
    if (field->number == kCharacterMap) settings.character_map = field->AsBytes();
    if (field->number == kRemoveExtraSpaces) settings.collapses_spaces = field->AsVarint() != 0;
    if (field->number == kDummyPrefix || field->number == kEscapeSpaces) {
      settings.marks_word_starts &= field->AsVarint() != 0;
    }
  }
}

bool IsSentinel(std::string_view piece, int32_t index) {
  if (piece.starts_with(kSpacePiece)) piece.remove_prefix(kSpacePiece.size());
  return piece == SentinelName(index);
}

}  // namespace

PieceTable ParsePieceTable(std::string_view model, std::string_view name) {
  PieceTable table;
  bool has_normalizer = false;
  try {
    for (protobuf::Reader reader(model); const auto field = reader.Next();) {
      if (field->number == kPieces) {
        table.pieces.push_back(ParsePiece(field->AsBytes()));
      } else if (field->number != kSelfTest) {
        table.encoded_settings += field->encoded;
      }
      if (field->number == kTrainerSpec) ParseTrainerSpec(field->AsBytes(), table.settings);
      if (field->number == kNormalizerSpec) {
        ParseNormalizerSpec(field->AsBytes(), table.settings);
        has_normalizer = true;
      }
    }
  } catch (const InputError&) {
    ThrowDamagedModel(name);
  }
  // A model cut short between two pieces is still a valid protocol buffer. What gives it away is
  // the lack of the normaliser's settings, which follow the pieces.
  if (!has_normalizer) ThrowDamagedModel(name);
  while (!table.pieces.empty() && IsSentinel(table.pieces.back().text, table.sentinels)) {
    table.pieces.pop_back();
    ++table.sentinels;
  }
  return table;
}

void ThrowDamagedModel(std::string_view name) {
  throw InputError(
      "{} is not a SentencePiece model, or it is damaged or truncated. Give the .model file (not "
      "the .vocab list), or copy it again.",
      name);
}

std::string EncodePieces(const std::vector<Piece>& pieces) {
  std::string encoded;
  for (const auto& [text, score, type] : pieces) {
    encoded += protobuf::BytesField(
        kPieces, protobuf::BytesField(kPieceText, text) + protobuf::FloatField(kPieceScore, score) +
                     protobuf::VarintField(kPieceType, static_cast<uint64_t>(type)));
  }
  return encoded;
}

std::string EncodeSettings(const PieceSettings& settings) {
  const std::string trainer =
      protobuf::VarintField(kModelType, static_cast<uint64_t>(settings.algorithm)) +
      protobuf::VarintField(kByteFallback, settings.byte_fallback);
  const std::string normalizer =
      protobuf::BytesField(kCharacterMap, settings.character_map) +
      protobuf::VarintField(kDummyPrefix, settings.marks_word_starts) +
      protobuf::VarintField(kRemoveExtraSpaces, settings.collapses_spaces);
  return protobuf::BytesField(kTrainerSpec, trainer) +
         protobuf::BytesField(kNormalizerSpec, normalizer);
}

void SetCharacterMap(std::string& model, std::string_view character_map) {
  model +=
      protobuf::BytesField(kNormalizerSpec, protobuf::BytesField(kCharacterMap, character_map));
}

void SetUnknownText(std::string& model, std::string_view text) {
  // A message that occurs twice is merged, and the later field wins.
  const std::string setting =
      protobuf::BytesField(kTrainerSpec, protobuf::BytesField(kUnknownSurface, text));
  if (!model.ends_with(setting)) model += setting;
}

std::string SentinelName(int64_t index) { return fmt::format("<extra_id_{}>", index); }

}  // namespace pentad::text
