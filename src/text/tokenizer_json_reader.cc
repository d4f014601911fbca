#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/error.h"
#include "text/base64.h"
#include "text/tokenizer_json.h"

namespace pentad::text {
namespace {

using nlohmann::json;

// The steps of a normaliser or pre-tokenizer: none, one, or a sequence under `list`.
json StepsOf(const json& file, const char* stage, const char* list) {
  const json steps = file.value(stage, json());
  if (steps.is_null()) return json::array();
  return steps.at("type") == "Sequence" ? steps.at(list) : json::array({steps});
}

bool OnlyTidiesSpaces(const json& step) {
  if (step.at("type") != "Replace") return step.at("type") == "Strip";
  const std::string pattern = step.at("pattern").value("Regex", "");
  return pattern == kRepeatedSpacesPattern || pattern == kFinalSpacesPattern;
}

void ReadPipeline(const json& file, TokenizerJson& tokenizer) {
  for (const json& step : StepsOf(file, "normalizer", "normalizers")) {
    const std::string type = step.at("type");
    if (type == "Precompiled") {
      const json& encoded = step.at("precompiled_charsmap");
      const auto map = DecodeBase64(encoded.is_null() ? "" : encoded.get<std::string>());
      if (!map) throw InputError("its precompiled_charsmap is not base64");
      tokenizer.settings.character_map = *map;
    } else if (type != "NFC" && !OnlyTidiesSpaces(step)) {
      tokenizer.unsupported = fmt::format("the normalizer {}", type);
    }
  }
  bool marks_spaces = false;
  for (const json& step : StepsOf(file, "pre_tokenizer", "pretokenizers")) {
    const std::string type = step.at("type");
    if (type == "Metaspace" && step.at("replacement").get<std::string>() == kSpacePiece) {
      marks_spaces = true;
      tokenizer.settings.marks_word_starts =
          step.value("add_prefix_space", true) && step.value("prepend_scheme", "") != "never";
    } else if (type != "WhitespaceSplit") {
      tokenizer.unsupported = fmt::format("the pre-tokenizer {}", type);
    }
  }
  if (!marks_spaces && tokenizer.unsupported.empty()) {
    tokenizer.unsupported = "no Metaspace pre-tokenizer";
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
  for (int64_t id = 0; id < std::ssize(tokenizer.pieces); ++id) {
    auto& [text, score, type] = tokenizer.pieces[id];
    if (text == "<unk>") {
      type = Piece::Type::kUnknown;
    } else if (text == "<pad>" || text == "</s>") {
      type = Piece::Type::kControl;
    } else if (tokenizer.added_tokens.contains(id)) {
      type = Piece::Type::kUserDefined;
    } else if (tokenizer.settings.byte_fallback && text.size() == 6 && text.starts_with("<0x") &&
               text.ends_with('>')) {
      type = Piece::Type::kByte;
    }
  }
}

}  // namespace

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

}  // namespace pentad::text
