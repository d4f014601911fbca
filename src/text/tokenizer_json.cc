#include "text/tokenizer_json.h"

#include <openssl/evp.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "text/unicode.h"

namespace pentad::text {
namespace {

using nlohmann::json;

// Patterns that the normaliser replaces to do what SentencePiece does with spaces.
constexpr std::string_view kRepeatedSpacesPattern = " {2,}";
constexpr std::string_view kFinalSpacesPattern = " +\\z";

const unsigned char* Unsigned(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

// What the steps of a pipeline do between them.
struct PipelineSteps {
  bool composes = false, collapses = false, trims_start = false, trims_end = false;
  bool splits_at_white_space = false;
  std::string prepend_scheme;  // Empty without a Metaspace step.
};

void ReadNormalizer(const json& file, PipelineSteps& steps, TokenizerJson& tokenizer) {
  for (const json& step : StepsOf(file, "normalizer", "normalizers")) {
    const std::string type = step.at("type");
    const std::string pattern = type == "Replace" ? step.at("pattern").value("Regex", "") : "";
    const std::string content = step.value("content", "");
    if (type == "Precompiled") {
      const json& encoded = step.at("precompiled_charsmap");
      const auto map = DecodeBase64(encoded.is_null() ? "" : encoded.get<std::string>());
      if (!map) throw InputError("its precompiled_charsmap is not base64");
      tokenizer.settings.character_map = *map;
    } else if (type == "NFC") {
      steps.composes = true;
    } else if (type == "Strip") {
      steps.trims_start |= step.value("strip_left", false);
      steps.trims_end |= step.value("strip_right", false);
    } else if (pattern == kRepeatedSpacesPattern && (content == " " || content == kSpacePiece)) {
      steps.collapses = true;
    } else if (pattern == kFinalSpacesPattern && content.empty()) {
      steps.trims_end = true;
    } else {
      tokenizer.unsupported = fmt::format("the normalizer {}", type);
    }
  }
}

void ReadPreTokenizer(const json& file, PipelineSteps& steps, TokenizerJson& tokenizer) {
  for (const json& step : StepsOf(file, "pre_tokenizer", "pretokenizers")) {
    const std::string type = step.at("type");
    if (type == "Metaspace" && step.at("replacement").get<std::string>() == kSpacePiece) {
      steps.prepend_scheme =
          step.value("add_prefix_space", true) ? step.value("prepend_scheme", "always") : "never";
    } else if (type == "WhitespaceSplit") {
      steps.splits_at_white_space = true;
    } else {
      tokenizer.unsupported = fmt::format("the pre-tokenizer {}", type);
    }
  }
  if (steps.prepend_scheme.empty() && tokenizer.unsupported.empty())
    tokenizer.unsupported = "no Metaspace pre-tokenizer";
}

bool AppendsEndToken(const json& file) {
  const auto parts = StepsOf(file, "post_processor", "processors");
  if (parts.size() != 1) return false;
  const json single = parts[0].value("single", json::array());
  return single.size() == 2 && single[1].value("/SpecialToken/id"_json_pointer, "") == "</s>";
}

void ReadPipeline(const json& file, TokenizerJson& tokenizer) {
  PipelineSteps steps;
  ReadNormalizer(file, steps, tokenizer);
  ReadPreTokenizer(file, steps, tokenizer);
  // A character map turns other white space into spaces.
  const bool has_map = !tokenizer.settings.character_map.empty();
  const bool drops_spaces =
      steps.splits_at_white_space || (has_map && steps.collapses && steps.trims_end);
  tokenizer.splits_words = steps.prepend_scheme == "always" && drops_spaces;
  tokenizer.trims_stretches = steps.trims_end;
  tokenizer.settings.collapses_spaces = steps.collapses || steps.splits_at_white_space;
  std::string& unsupported = tokenizer.unsupported_pipeline;
  if (!tokenizer.splits_words &&
      (steps.prepend_scheme != "first" || steps.splits_at_white_space || steps.trims_start)) {
    unsupported = fmt::format("the prepend_scheme '{}' with its other steps for spaces",
                              steps.prepend_scheme);
  } else if (steps.composes != (!has_map && !tokenizer.splits_words)) {
    unsupported = steps.composes ? "the normalizer NFC with its other steps" : "no normalizer";
  } else if (!AppendsEndToken(file)) {
    unsupported = "a post_processor that does other than append </s>";
  }
}

// SentencePiece makes the merge with the highest score first.
std::vector<Piece> ReadBpePieces(const json& model) {
  std::unordered_map<std::string, float> scores;
  for (const json& merge : model.at("merges")) {
    std::string joined;
    if (merge.is_string()) {
      joined = merge;
      std::erase(joined, ' ');
    } else {
      joined = merge.at(0).get<std::string>() + merge.at(1).get<std::string>();
    }
    scores.try_emplace(joined, -static_cast<float>(scores.size()));
  }
  std::vector<Piece> pieces(model.at("vocab").size());
  for (const auto& [text, id] : model.at("vocab").items()) {
    const auto index = id.get<uint64_t>();
    if (index >= pieces.size() || !pieces[index].text.empty()) {
      throw InputError("the id {} is repeated or out of range", id.dump());
    }
    const auto merged = scores.find(text);
    pieces[index] = {text,
                     merged == scores.end() ? -static_cast<float>(scores.size()) : merged->second};
  }
  return pieces;
}

void ReadPieces(const json& model, TokenizerJson& tokenizer) {
  // Early files name no type.
  const std::string type = model.value("type", model.contains("merges") ? "BPE" : "Unigram");
  if (type == "Unigram") {
    for (const json& entry : model.at("vocab")) {
      tokenizer.pieces.push_back({entry.at(0), entry.at(1)});
    }
  } else if (type == "BPE") {
    tokenizer.settings.algorithm = PieceSettings::Algorithm::kBpe;
    tokenizer.pieces = ReadBpePieces(model);
  } else {
    tokenizer.unsupported = fmt::format("a {} model", type);
  }
  tokenizer.settings.byte_fallback = model.value("byte_fallback", false);
}

void AssignTypes(TokenizerJson& tokenizer) {
  // MADLAD has no <pad>, and pads with <s>.
  const bool has_pad = std::ranges::count(tokenizer.pieces, "<pad>", &Piece::text) > 0;
  for (auto& [text, score, type] : tokenizer.pieces) {
    if (text == "<unk>") {
      type = Piece::Type::kUnknown;
    } else if (text == (has_pad ? "<pad>" : "<s>") || text == "</s>") {
      type = Piece::Type::kControl;
    } else if (tokenizer.settings.byte_fallback && text.size() == 6 && text.starts_with("<0x") &&
               text.ends_with('>')) {
      type = Piece::Type::kByte;
    }
  }
}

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
    if (!IsValidUtf8(text)) refuse("one of its subwords is not UTF-8");
    if (type == Piece::Type::kUnused) refuse(fmt::format("its subword '{}' is disabled", text));
    if (bpe && type == Piece::Type::kUserDefined && DecodeUtf8(text).size() > 1) {
      refuse(fmt::format("no merge makes its user-defined subword '{}'", text));
    }
  }
}

// The normaliser sees each stretch between tokens alone, so it cannot tell the space that ends the
// text from one before a token, which may have to stay.
bool CanTrimStretches(const AppendedTokens& appended) {
  return std::ranges::all_of(appended.all_tokens(), [&](const auto& token) {
    return appended.IsSentinel(token.first) || appended.rules().Of(token.second).lstrip;
  });
}

json AddedTokenList(const PieceTable& table, const AppendedTokens& appended,
                    const SpecialIds& ids) {
  std::map<int32_t, std::string> all = appended.all_tokens();
  for (const int32_t id : {ids.pad, ids.end, ids.unknown}) all[id] = table.pieces[id].text;
  const bool trims = CanTrimStretches(appended);
  json tokens = json::array();
  for (const auto& [id, text] : all) {
    TokenOptions options = appended.rules().Of(text);
    options.lstrip |= appended.IsSentinel(id) && !trims;
    const bool is_special =
        appended.IsSentinel(id) || id == ids.pad || id == ids.end || id == ids.unknown;
    tokens.push_back(DescribeToken(text, options, is_special));
    tokens.back()["id"] = id;
  }
  return tokens;
}

json NormalizerOf(const PieceSettings& settings, const AppendedTokens& appended) {
  json steps = json::array();
  const TokenRules& rules = appended.rules();
  if (!settings.character_map.empty()) {
    steps.push_back(
        {{"type", "Precompiled"}, {"precompiled_charsmap", EncodeBase64(settings.character_map)}});
  } else if (!rules.splits_words) {
    steps.push_back({{"type", "NFC"}});
  }
  const auto replace = [&](std::string_view pattern, const char* content) {
    steps.push_back({{"type", "Replace"}, {"pattern", {{"Regex", pattern}}}, {"content", content}});
  };
  if (settings.collapses_spaces && !rules.splits_words) {
    if (CanTrimStretches(appended)) replace(kFinalSpacesPattern, "");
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

json ModelOf(const PieceTable& table, int32_t sentinels, int32_t unknown_id) {
  json model = {{"byte_fallback", table.settings.byte_fallback}};
  json& vocabulary = model["vocab"];
  if (table.settings.algorithm == PieceSettings::Algorithm::kUnigram) {
    for (const auto& [text, score, type] : table.pieces) {
      vocabulary.push_back(json::array({text, score}));
    }
    while (sentinels-- > 0) vocabulary.push_back(json::array({SentinelName(sentinels), 0.0}));
    model.update({{"type", "Unigram"}, {"unk_id", unknown_id}});
  } else {
    for (size_t id = 0; id < table.pieces.size(); ++id) vocabulary[table.pieces[id].text] = id;
    model.update({{"type", "BPE"},
                  {"unk_token", table.pieces[unknown_id].text},
                  {"fuse_unk", true},
                  {"merges", MergesOf(table.pieces)}});
  }
  return model;
}

json EndTokenAppender(const std::string& end, int32_t end_id) {
  const auto part = [](const char* kind, const std::string& id) {
    return json{{kind, {{"id", id}, {"type_id", 0}}}};
  };
  const json first = part("Sequence", "A"), stop = part("SpecialToken", end);
  const json token = {{"id", end}, {"ids", json::array({end_id})}, {"tokens", json::array({end})}};
  return {{"type", "TemplateProcessing"},
          {"single", json::array({first, stop})},
          {"pair", json::array({first, stop, part("Sequence", "B"), stop})},
          {"special_tokens", {{end, token}}}};
}

}  // namespace

std::string EncodeBase64(const std::string& bytes) {
  std::vector<unsigned char> text((bytes.size() + 2) / 3 * 4 + 1);
  const int size = EVP_EncodeBlock(text.data(), Unsigned(bytes), static_cast<int>(bytes.size()));
  return {text.begin(), text.begin() + size};
}

// OpenSSL gives a zero byte for each '=' of padding.
std::optional<std::string> DecodeBase64(std::string text) {
  text.append((4 - text.size() % 4) % 4, '=');
  const auto padding = static_cast<int>(text.size() - (text.find_last_not_of('=') + 1));
  std::vector<unsigned char> bytes(text.size() + 1);
  const int size = EVP_DecodeBlock(bytes.data(), Unsigned(text), static_cast<int>(text.size()));
  if (size < padding) return std::nullopt;
  return std::string(bytes.begin(), bytes.begin() + size - padding);
}

json StepsOf(const json& file, const char* stage, const char* list) {
  const json steps = file.value(stage, json());
  if (steps.is_null()) return json::array();
  return steps.at("type") == "Sequence" ? steps.at(list) : json::array({steps});
}

std::string TextUnder(const json& file, const char* key) {
  const json text = file.value(key, json());
  return text.is_null() ? "" : text.get<std::string>();
}

std::optional<int32_t> ReadTokenId(const json& file, const char* key) {
  const json value = file.value(key, json());
  if (value.is_null()) return std::nullopt;
  const double id = value.is_array() ? value.at(0) : value;
  return id >= 0 && id <= INT32_MAX ? static_cast<int32_t>(id) : -1;
}

TokenOptions ReadTokenOptions(const json& token) {
  return {.single_word = token.value("single_word", false),
          .normalized = token.value("normalized", !token.value("special", false)),
          .lstrip = token.value("lstrip", false),
          .rstrip = token.value("rstrip", false)};
}

json DescribeToken(const std::string& text, const TokenOptions& options, bool special) {
  return {{"content", text},
          {"special", special},
          {"normalized", options.normalized},
          {"single_word", options.single_word},
          {"lstrip", options.lstrip},
          {"rstrip", options.rstrip}};
}

TokenizerJson ParseTokenizerJson(std::string_view contents, std::string_view name) {
  const auto damaged = [&](const std::exception& error) {
    return InputError("{} is damaged or not a tokenizer: {}. Copy or download it again.", name,
                      error.what());
  };
  try {
    const json file = json::parse(contents);
    TokenizerJson tokenizer;
    for (const json& token : file.value("added_tokens", json::array())) {
      tokenizer.added_tokens[token.at("id")] = token.at("content");
      tokenizer.options[token.at("content")] = ReadTokenOptions(token);
    }
    ReadPipeline(file, tokenizer);
    ReadPieces(file.at("model"), tokenizer);
    AssignTypes(tokenizer);
    return tokenizer;
  } catch (const json::exception& error) {
    throw damaged(error);
  } catch (const InputError& error) {
    throw damaged(error);
  }
}

std::string FormatTokenizerJson(const PieceTable& table, const AppendedTokens& appended,
                                const SpecialIds& special) {
  CheckDescribable(table);
  const bool spans_words = std::ranges::any_of(table.pieces, [](const Piece& piece) {
    return piece.text.find(kSpacePiece, 1) != std::string::npos;
  });
  const bool splits_words = appended.rules().splits_words;
  // "first" puts no space after a sentinel or an added token.
  const json spaces = {{"type", "Metaspace"},
                       {"replacement", kSpacePiece},
                       {"prepend_scheme", splits_words ? "always" : "first"},
                       {"split", !spans_words}};
  const json words = {{"type", "Sequence"},
                      {"pretokenizers", {{{"type", "WhitespaceSplit"}}, spaces}}};
  json decoders = json::array();
  if (table.settings.byte_fallback) decoders.push_back({{"type", "ByteFallback"}});
  decoders.push_back(spaces);
  return json{{"version", "1.0"},
              {"added_tokens", AddedTokenList(table, appended, special)},
              {"normalizer", NormalizerOf(table.settings, appended)},
              {"pre_tokenizer", splits_words ? words : spaces},
              {"model", ModelOf(table, appended.sentinel_count(), special.unknown)},
              {"post_processor", EndTokenAppender(table.pieces[special.end].text, special.end)},
              {"decoder", {{"type", "Sequence"}, {"decoders", decoders}}}}
      .dump();
}

}  // namespace pentad::text
