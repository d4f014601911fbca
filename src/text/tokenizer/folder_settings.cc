#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "base/parsing.h"
#include "text/tokenizer/folder.h"
#include "text/tokenizer/vocabulary_json.h"
#include "text/tokenizer_json.h"
#include "text/unicode.h"

namespace pentad::text {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// Gemma's tokenizer.json, the largest real file, has 34 MB.
constexpr uint64_t kLargestTokenizerJson = 128 << 20, kLargestOtherFile = 32 << 20;

// Those that change no id, or that a class needs in order to give the same ones.
constexpr const char* kKeptKeys[] = {"model_max_length", "padding_side", "chat_template",
                                     "language_codes",   "offset",       "mask_token_sent"};

bool IsSwitchedOn(const json& file, const char* key) { return file.value(key, json()) == true; }

DeclaredToken ReadDeclaredToken(const json& token) {
  if (token.is_null()) return {""};
  if (token.is_string()) return {token};
  return {token.at("content"), WholeToken{ReadTokenOptions(token), token.value("special", false)}};
}

void ReadModelConfig(const json& file, FolderSettings& settings) {
  settings.class_name = TextUnder(file, "tokenizer_class");
  settings.model_type = TextUnder(file, "model_type");
  // T5Gemma describes each stack apart.
  const auto read = [&](const char* stack, const char* key) {
    const json nested = file.value(stack, json());
    const std::optional<int32_t> id = nested.is_object() ? ReadTokenId(nested, key) : std::nullopt;
    return id ? id : ReadTokenId(file, key);
  };
  settings.rows = read("encoder", "vocab_size");
  settings.target_rows = ReadTokenId(file, "decoder_vocab_size");
  if (!settings.target_rows) settings.target_rows = read("decoder", "vocab_size");
  settings.pad = read("decoder", "pad_token_id");
  settings.end = read("decoder", "eos_token_id");
  settings.decoder_start = settings.model_type == "t5gemma"
                               ? read("decoder", "bos_token_id")
                               : ReadTokenId(file, "decoder_start_token_id");
}

void ReadRoles(const json& file, FolderSettings& settings) {
  const auto read = [&](const char* role) {
    if (file.contains(role)) settings.roles[role] = ReadDeclaredToken(file.at(role));
  };
  for (const char* role : kTokenRoles) read(role);
  read("mask_token_sent");
  for (const char* key : {"additional_special_tokens", "extra_special_tokens"}) {
    for (const json& token : file.value(key, json())) {
      if (!settings.extra_special_tokens) settings.extra_special_tokens.emplace();
      settings.extra_special_tokens->push_back(ReadDeclaredToken(token).text);
    }
  }
}

void ReadTokenizerConfig(const json& file, FolderSettings& settings) {
  if (IsSwitchedOn(file, "split_special_tokens")) throw UnsupportedFeature{"split_special_tokens"};
  if (!file.value("sp_model_kwargs", json()).empty()) throw UnsupportedFeature{"sp_model_kwargs"};
  if (const std::string name = TextUnder(file, "tokenizer_class"); !name.empty())
    settings.class_name = name;
  ReadRoles(file, settings);
  const json listed = file.value("added_tokens_decoder", json());
  settings.lists_added_tokens = !listed.is_null();
  for (const auto& [key, token] : listed.items()) {
    const std::optional<int32_t> id = ParseWholeNumber<int32_t>(key);
    if (!id) throw InputError("it gives a token the id '{}'", key);
    settings.added_tokens[*id] = ReadDeclaredToken(token);
  }
  settings.languages = {
      TextUnder(file, file.contains(kAddedSourceKey) ? kAddedSourceKey : "src_lang"),
      TextUnder(file, "tgt_lang")};
  settings.marian_languages = {TextUnder(file, "source_lang"), TextUnder(file, "target_lang")};
  settings.separate_vocabs = IsSwitchedOn(file, "separate_vocabs");
  settings.adds_prefix_space = IsSwitchedOn(file, "add_prefix_space");
  settings.cleans_up_spaces = IsSwitchedOn(file, "clean_up_tokenization_spaces");
  settings.cleans_up_bpe_too = IsSwitchedOn(file, kCleanUpBpeKey);
  settings.m2m100_code_set = TextUnder(file, "language_codes");
  // The last is in the published mBART-50, whose class ignores the key.
  if (const std::string& set = settings.m2m100_code_set;
      !set.empty() && set != "m2m100" && set != "wmt21" && set != "ML50") {
    throw UnsupportedFeature{fmt::format("the language_codes '{}'", set)};
  }
  settings.pegasus_offset = ReadTokenId(file, "offset").value_or(settings.pegasus_offset);
  if (settings.pegasus_offset > kMostTokens) throw InputError("its offset is out of range");
}

}  // namespace

void ReadPartOfTokenizer(const fs::path& path,
                         const std::function<void(std::string& contents)>& read) {
  if (!IsOrdinaryFile(path)) {
    throw InputError("{} is missing. Copy the tokenizer's files beside the model.", path.string());
  }
  const uint64_t limit =
      path.filename() == file_name::kTokenizer ? kLargestTokenizerJson : kLargestOtherFile;
  if (File::Open(path).size() > limit) {
    throw InputError("{} has over {} MiB, which is too much for a tokenizer's file.", path.string(),
                     limit >> 20);
  }
  std::string contents = ReadFile(path);
  const auto damaged = [&](const std::exception& error) {
    return InputError("{} is damaged: {}. Copy or download it again.", path.string(), error.what());
  };
  try {
    read(contents);
  } catch (const json::exception& error) {
    throw damaged(error);
  } catch (const InputError& error) {
    throw damaged(error);
  } catch (const UnsupportedFeature& unsupported) {
    throw InputError(
        "{} has {}, which Pentad cannot follow, so the model would be given other tokens than it "
        "was trained on.",
        path.string(), unsupported.feature);
  }
}

std::string FolderSettings::TokenFor(const std::string& role, std::string_view otherwise) const {
  const auto found = roles.find(role);
  return found != roles.end() ? found->second.text : std::string(otherwise);
}

FolderSettings ReadFolderSettings(const fs::path& folder) {
  FolderSettings settings;
  json kept = json::object();
  const auto read_json = [&](const char* name, const auto& read) {
    if (!IsPresent(folder / name)) return;
    ReadPartOfTokenizer(folder / name,
                        [&](std::string& contents) { read(ParseShallowJson(contents), settings); });
  };
  read_json(file_name::kModelConfig, ReadModelConfig);
  read_json(file_name::kConfig, [&](const json& file, FolderSettings& /*settings*/) {
    ReadTokenizerConfig(file, settings);
    for (const char* key : kKeptKeys) {
      if (file.contains(key)) kept[key] = file.at(key);
    }
  });
  if (IsPresent(folder / file_name::kChatTemplate)) {
    ReadPartOfTokenizer(folder / file_name::kChatTemplate, [&](std::string& contents) {
      if (!IsValidUtf8(contents)) throw InputError("it is not UTF-8");
      kept["chat_template"] = contents;
    });
  }
  settings.kept = kept.dump();
  if (settings.lists_added_tokens) return settings;
  read_json(file_name::kSpecialTokens, ReadRoles);
  read_json(file_name::kAddedTokens, [&](const json& file, FolderSettings& /*settings*/) {
    for (const auto& [text, id] : file.items())
      settings.added_tokens[ReadTokenId({{"id", id}}, "id").value_or(-1)] = {text};
  });
  return settings;
}

}  // namespace pentad::text
