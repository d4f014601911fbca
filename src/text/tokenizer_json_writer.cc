#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "base/error.h"
#include "text/base64.h"
#include "text/tokenizer_json.h"
#include "text/unicode.h"

namespace pentad::text {
namespace {

using nlohmann::json;

void CheckDescribable(const PieceTable& table) {
  const auto refuse = [](std::string_view reason) {
    throw InputError(
        "transformers could not give this vocabulary's ids, because {}. Convert the model to "
        "another format, or train it with another vocabulary.",
        reason);
  };
  const bool bpe = table.settings.algorithm == PieceSettings::Algorithm::kBpe;
  if (!bpe && table.settings.algorithm != PieceSettings::Algorithm::kUnigram) {
    refuse("it is neither unigram nor BPE");
  }
  if (!table.settings.marks_word_starts) refuse("it does not mark the start of every word");
  for (const auto& [text, score, type] : table.pieces) {
    if (!IsValidUtf8(text)) refuse("one of its pieces is not UTF-8");
    if (type == Piece::Type::kUnused) refuse(fmt::format("its piece '{}' is disabled", text));
    if (bpe && type == Piece::Type::kUserDefined && DecodeUtf8(text).size() > 1) {
      refuse(fmt::format("no merge makes its user-defined piece '{}'", text));
    }
  }
}

json AddedTokenList(const PieceTable& table, const AppendedTokens& appended) {
  json tokens = json::array();
  const auto add = [&](int32_t id, const std::string& text, bool special) {
    tokens.push_back({{"id", id},
                      {"content", text},
                      {"special", special},
                      {"normalized", false},
                      {"single_word", false},
                      {"lstrip", appended.IsSentinel(id) && appended.added_count() > 0},
                      {"rstrip", false}});
  };
  for (const int32_t id : {kPadId, kEosId, kUnknownId}) add(id, table.pieces[id].text, true);
  for (int32_t id = appended.first_id(); id < appended.end_id(); ++id) {
    add(id, appended.TextOf(id), appended.IsSentinel(id));
  }
  return tokens;
}

json NormalizerOf(const PieceSettings& settings, const AppendedTokens& appended) {
  json steps = json::array();
  if (settings.character_map.empty()) {
    steps.push_back({{"type", "NFC"}});
  } else {
    steps.push_back(
        {{"type", "Precompiled"}, {"precompiled_charsmap", EncodeBase64(settings.character_map)}});
  }
  const auto replace = [&](std::string_view pattern, const char* content) {
    steps.push_back({{"type", "Replace"}, {"pattern", {{"Regex", pattern}}}, {"content", content}});
  };
  if (settings.collapses_spaces) {
    // The normaliser sees each stretch between tokens alone, so it cannot tell the space before an
    // added token, which must stay, from one that ends the text.
    if (appended.added_count() == 0) replace(kFinalSpacesPattern, "");
    replace(kRepeatedSpacesPattern, " ");
  }
  return {{"type", "Sequence"}, {"normalizers", steps}};
}

// SentencePiece joins any two neighbours that spell a piece, the one with the highest score first.
json MergesOf(const std::vector<Piece>& pieces) {
  std::vector<Piece> ranked = pieces;
  std::erase_if(ranked, [](const Piece& piece) { return piece.type != Piece::Type::kNormal; });
  std::ranges::stable_sort(ranked, std::greater<>(), &Piece::score);
  std::unordered_set<std::string_view> known;
  for (const Piece& piece : ranked) known.insert(piece.text);
  json merges = json::array();
  for (const Piece& piece : ranked) {
    const std::string_view text = piece.text;
    for (size_t cut = text.size() - 1; cut > 0; --cut) {
      if (known.contains(text.substr(0, cut)) && known.contains(text.substr(cut))) {
        merges.push_back(json::array({text.substr(0, cut), text.substr(cut)}));
      }
    }
  }
  return merges;
}

json ModelOf(const PieceTable& table) {
  json model = {{"byte_fallback", table.settings.byte_fallback}};
  json& vocabulary = model["vocab"];
  if (table.settings.algorithm == PieceSettings::Algorithm::kUnigram) {
    for (const auto& [text, score, type] : table.pieces) {
      vocabulary.push_back(json::array({text, score}));
    }
    model.update({{"type", "Unigram"}, {"unk_id", kUnknownId}});
  } else {
    for (size_t id = 0; id < table.pieces.size(); ++id) vocabulary[table.pieces[id].text] = id;
    model.update({{"type", "BPE"},
                  {"unk_token", table.pieces[kUnknownId].text},
                  {"fuse_unk", true},
                  {"merges", MergesOf(table.pieces)}});
  }
  return model;
}

json EndTokenAppender(const std::string& end) {
  const auto part = [](const char* kind, const std::string& id) {
    return json{{kind, {{"id", id}, {"type_id", 0}}}};
  };
  const json first = part("Sequence", "A"), stop = part("SpecialToken", end);
  const json token = {{"id", end}, {"ids", json::array({kEosId})}, {"tokens", json::array({end})}};
  return {{"type", "TemplateProcessing"},
          {"single", json::array({first, stop})},
          {"pair", json::array({first, stop, part("Sequence", "B"), stop})},
          {"special_tokens", {{end, token}}}};
}

}  // namespace

std::string FormatTokenizerJson(const PieceTable& table, const AppendedTokens& appended) {
  CheckDescribable(table);
  const bool spans_words = std::ranges::any_of(table.pieces, [](const Piece& piece) {
    return piece.text.find(kSpacePiece, 1) != std::string::npos;
  });
  // "first" puts no space after a sentinel or an added token.
  const json spaces = {{"type", "Metaspace"},
                       {"replacement", kSpacePiece},
                       {"prepend_scheme", "first"},
                       {"split", !spans_words}};
  json decoders = json::array();
  if (table.settings.byte_fallback) decoders.push_back({{"type", "ByteFallback"}});
  decoders.push_back(spaces);
  return json{{"version", "1.0"},
              {"added_tokens", AddedTokenList(table, appended)},
              {"normalizer", NormalizerOf(table.settings, appended)},
              {"pre_tokenizer", spaces},
              {"model", ModelOf(table)},
              {"post_processor", EndTokenAppender(table.pieces[kEosId].text)},
              {"decoder", {{"type", "Sequence"}, {"decoders", decoders}}}}
      .dump();
}

}  // namespace pentad::text
