#include "text/hf_tokenizer.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <unordered_set>

#include "base/error.h"
#include "base/files.h"
#include "base/parsing.h"
#include "text/appended_tokens.h"
#include "text/piece_table.h"
#include "text/tokenizer_json.h"
#include "text/unicode.h"

namespace pentad::text {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using TokensById = std::map<int64_t, std::string>;

constexpr const char* kSpieceFile = "spiece.model";
constexpr const char* kTokenizerFile = "tokenizer.json";
constexpr const char* kTokenizerConfigFile = "tokenizer_config.json";
constexpr const char* kAddedTokensFile = "added_tokens.json";
constexpr const char* kSpecialTokensFile = "special_tokens_map.json";

constexpr std::string_view kByteClass = "ByT5Tokenizer";
// T5Tokenizer would ignore the pipeline in tokenizer.json. This class follows it.
constexpr std::string_view kGenericClass = "PreTrainedTokenizerFast";
// transformers names the spare rows of ByT5's embedding <extra_id_0> and up. ByT5 never used them.
constexpr int32_t kSpareByteRows = 125;

// What the small files of a folder say about its tokenizer.
struct Declarations {
  std::string tokenizer_class;
  std::optional<int32_t> extra_ids;
  TokensById tokens;
  // Tokens whose ids may be left to follow from their order.
  std::vector<std::string> special_tokens;
  std::map<std::string, TokenOptions> options;
  // By their keys in config.json and in the tokenizer's files.
  std::map<std::string, int32_t> special_ids;
  std::map<std::string, std::string> special_texts;
  Languages languages;

  // Its classes, and the default of a T5, make their own pipeline.
  bool is_t5() const {
    return tokenizer_class.empty() || tokenizer_class.find("T5") != std::string::npos;
  }
};

template <typename Read>
void ReadJsonIfPresent(const fs::path& folder, const char* name, const Read& read) {
  if (!IsPresent(folder / name)) return;
  try {
    read(json::parse(ReadFile(folder / name)));
  } catch (const json::exception& error) {
    throw InputError("{} is damaged: {}. Copy or download it again.", (folder / name).string(),
                     error.what());
  }
}

Declarations ReadDeclarations(const fs::path& folder) {
  Declarations declared;
  const auto read_class = [&](const json& file) {
    const json name = file.value("tokenizer_class", json());
    if (!name.is_null()) declared.tokenizer_class = name;
  };
  const auto read_special_tokens = [&](const json& file) {
    for (const json& token : file.value("additional_special_tokens", json())) {
      declared.special_tokens.push_back(token.is_string() ? token : token.at("content"));
    }
    for (const char* key : {"pad_token", "eos_token", "unk_token"}) {
      const json token = file.value(key, json());
      if (token.is_object())
        declared.options.try_emplace(token.at("content"), ReadTokenOptions(token));
      if (!token.is_null())
        declared.special_texts.try_emplace(key, token.is_object() ? token.at("content") : token);
    }
  };
  ReadJsonIfPresent(folder, "config.json", [&](const json& file) {
    read_class(file);
    for (const char* key : {"pad_token_id", "eos_token_id", "decoder_start_token_id"}) {
      if (const std::optional<int32_t> id = ReadTokenId(file, key)) declared.special_ids[key] = *id;
    }
  });
  ReadJsonIfPresent(folder, kAddedTokensFile, [&](const json& file) {
    for (const auto& [text, id] : file.items()) declared.tokens[id] = text;
  });
  ReadJsonIfPresent(folder, kTokenizerConfigFile, [&](const json& file) {
    read_class(file);
    read_special_tokens(file);
    declared.languages = {TextUnder(file, "src_lang"), TextUnder(file, "tgt_lang")};
    if (file.contains("extra_ids")) {
      declared.extra_ids =
          static_cast<int32_t>(std::clamp<double>(file.at("extra_ids"), INT32_MIN, INT32_MAX));
    }
    const json tokens = file.value("added_tokens_decoder", json());
    for (const auto& [key, token] : tokens.items()) {
      const std::optional<int64_t> id = ParseWholeNumber(key);
      if (!id) {
        throw InputError("{} gives a token the id '{}', which is not a number. Correct it.",
                         (folder / kTokenizerConfigFile).string(), key);
      }
      declared.tokens[*id] = token.at("content");
      declared.options[token.at("content")] = ReadTokenOptions(token);
    }
    if (file.value("split_special_tokens", json()) == true) {
      throw InputError("{} sets split_special_tokens, which Pentad cannot follow. Remove it.",
                       (folder / kTokenizerConfigFile).string());
    }
  });
  ReadJsonIfPresent(folder, kSpecialTokensFile, read_special_tokens);
  return declared;
}

std::optional<TokenizerJson> ReadTokenizerFile(const fs::path& folder, Declarations& declared) {
  const std::string name = (folder / kTokenizerFile).string();
  if (!IsPresent(name)) {
    if (!IsPresent(folder / kSpieceFile)) {
      throw InputError("{} has neither {} nor {}. Copy the tokenizer's files beside the model.",
                       folder.string(), kSpieceFile, kTokenizerFile);
    }
    if (declared.is_t5()) return std::nullopt;
    throw InputError(
        "{} has no {}, so Pentad cannot tell what its class {} does. Save the tokenizer again with "
        "transformers.",
        folder.string(), kTokenizerFile, declared.tokenizer_class);
  }
  const TokenizerJson file = ParseTokenizerJson(ReadFile(name), name);
  for (const auto& [id, text] : file.added_tokens) declared.tokens[id] = text;
  declared.options.insert(file.options.begin(), file.options.end());
  return file;
}

[[noreturn]] void RefuseTokenizer(const fs::path& folder, std::string_view feature) {
  throw InputError(
      "{} has {}, which Pentad cannot follow, so the model would be given other tokens than it was "
      "trained on.",
      (folder / kTokenizerFile).string(), feature);
}

// Returns a SentencePiece model, and declares the tokens that tokenizer.json has beyond it.
std::string ReadPieceModel(const fs::path& folder, const std::optional<TokenizerJson>& file,
                           Declarations& declared) {
  std::string model = IsPresent(folder / kSpieceFile) ? ReadFile(folder / kSpieceFile) : "";
  if (!file) return model;
  const PieceTable own =
      model.empty() ? PieceTable() : ParsePieceTable(model, (folder / kSpieceFile).string());
  const std::vector<Piece>& listed = file->pieces;
  const auto [rest_of_own, rest] =
      std::ranges::mismatch(own.pieces, listed, {}, &Piece::text, &Piece::text);
  // Otherwise the model is left over from another vocabulary, and transformers ignores it too.
  const bool model_fits = !model.empty() && rest_of_own == own.pieces.end();
  if (!file->unsupported.empty() && !(model_fits && declared.is_t5()))
    RefuseTokenizer(folder, file->unsupported);
  if (!file->unsupported_pipeline.empty() && !declared.is_t5())
    RefuseTokenizer(folder, file->unsupported_pipeline);
  if (!model_fits) return EncodePieces(listed) + EncodeSettings(file->settings);
  for (auto piece = rest; piece != listed.end(); ++piece)
    declared.tokens.try_emplace(piece - listed.begin(), piece->text);
  const bool normalizes_alike =
      own.settings.character_map == file->settings.character_map &&
      (declared.is_t5() || own.settings.collapses_spaces == file->settings.collapses_spaces ||
       file->splits_words);
  return normalizes_alike ? model : model + EncodeSettings(file->settings);
}

// The tokens from the id `first` on.
std::vector<std::string> TokensFrom(int64_t first, const TokensById& tokens,
                                    const fs::path& folder) {
  std::vector<std::string> texts;
  for (auto token = tokens.lower_bound(first); token != tokens.end(); ++token) {
    if (token->first != first + std::ssize(texts)) {
      throw InputError(
          "the tokenizer in {} gives '{}' the id {}, but no token the id {}. Save it again with "
          "transformers.",
          folder.string(), token->second, token->first, first + std::ssize(texts));
    }
    texts.push_back(token->second);
  }
  return texts;
}

// Removes the sentinels that `tokens` starts with, counting down to 0, and returns their number.
int32_t TakeSentinels(std::vector<std::string>& tokens) {
  const auto last = std::ranges::find(tokens, SentinelName(0));
  if (last == tokens.end()) return 0;
  const auto count = static_cast<int32_t>(last - tokens.begin() + 1);
  for (int32_t i = 0; i < count; ++i) {
    if (tokens[i] != SentinelName(count - 1 - i)) return 0;
  }
  tokens.erase(tokens.begin(), last + 1);
  return count;
}

std::vector<std::string> SpareByteRowNames() {
  std::vector<std::string> names(kSpareByteRows);
  for (int32_t i = 0; i < kSpareByteRows; ++i) names[i] = SentinelName(i);
  return names;
}

VocabularySpec ReadByteSpec(const fs::path& folder, Declarations declared) {
  const std::vector<std::string> spare = SpareByteRowNames();
  // Older files list only the tokens that follow the spare rows.
  if (!declared.tokens.contains(kByteVocabularySize)) {
    for (int32_t i = 0; i < kSpareByteRows; ++i) {
      declared.tokens.try_emplace(kByteVocabularySize + i, spare[i]);
    }
  }
  VocabularySpec spec;
  spec.kind = VocabularySpec::Kind::kBytes;
  spec.added_tokens = TokensFrom(kByteVocabularySize, declared.tokens, folder);
  if (spec.added_tokens == spare) spec.added_tokens.clear();
  // An <extra_id_0> with <extra_id_1> after it starts the spare rows.
  if (spec.added_tokens.size() < 2 || spec.added_tokens[1] != spare[1] ||
      spec.added_tokens[0] != spare[0]) {
    spec.extra_ids = TakeSentinels(spec.added_tokens);
  }
  TokenRules rules;
  for (const std::string& token : SpecialTokensOf(spec, {})) {
    declared.options.try_emplace(token, TokenOptions{.lstrip = true, .rstrip = true});
    rules.tokens[token] = declared.options[token];
    rules.tokens[token].is_token = true;
  }
  for (const std::string& token : spec.added_tokens) rules.tokens[token] = declared.options[token];
  // Bytes are never normalised.
  for (auto& [token, options] : rules.tokens) options.normalized = false;
  spec.rules = rules.List();
  return spec;
}

bool NamesSentinel(const std::string& token) { return token.starts_with("<extra_id_"); }

// T5Tokenizer builds a unigram model without bytes, whatever it is given. A model of another kind
// was trained on SentencePiece's own ids, and keeps them.
bool FitsT5Tokenizer(const PieceSettings& settings) {
  return settings.algorithm == PieceSettings::Algorithm::kUnigram && !settings.byte_fallback;
}

TokenRules RulesOf(const VocabularySpec& spec, const PieceTable& table,
                   const Declarations& declared, const TokenizerJson* pipeline,
                   const fs::path& folder) {
  TokenRules rules;
  rules.splits_words =
      pipeline != nullptr ? pipeline->splits_words : FitsT5Tokenizer(table.settings);
  const std::vector<std::string> special = SpecialTokensOf(spec, table);
  const auto is_special = [&](const std::string& token) {
    return std::ranges::count(special, token) + std::ranges::count(declared.special_tokens, token) >
               0 ||
           NamesSentinel(token);
  };
  for (const std::string& token : special) rules.tokens[token].is_token = true;
  for (const std::string& token : declared.special_tokens)
    rules.tokens[token].is_token = !NamesSentinel(token);
  for (const auto& [id, token] : declared.tokens)
    rules.tokens[token].is_token = id < std::ssize(table.pieces);
  for (const std::string& token : spec.added_tokens) rules.tokens[token].is_token = false;
  for (auto& [token, options] : rules.tokens) {
    const auto found = declared.options.find(token);
    const bool is_token = options.is_token;
    options = found != declared.options.end() ? found->second
                                              : TokenOptions{.normalized = !is_special(token)};
    options.is_token = is_token;
    if (rules.splits_words) {
      options.lstrip = options.rstrip = false;
      continue;
    }
    options.lstrip |= pipeline == nullptr || pipeline->trims_stretches;
    if (pipeline != nullptr && (options.normalized || (NamesSentinel(token) && !options.lstrip))) {
      RefuseTokenizer(folder,
                      fmt::format("the token '{}' {} under the prepend_scheme 'first'", token,
                                  options.normalized ? "normalized" : "without lstrip"));
    }
    options.normalized = false;
    // A sentinel takes in the space before it under any rules.
    options.lstrip &= !NamesSentinel(token);
  }
  return rules;
}

// What the folder leaves unsaid is as in T5.
SpecialIds SpecialIdsOf(const Declarations& declared, const std::vector<Piece>& pieces) {
  SpecialIds ids;
  const auto take_place = [&](std::vector<Piece>::const_iterator piece, int32_t& id) {
    if (piece != pieces.end()) id = static_cast<int32_t>(piece - pieces.begin());
  };
  take_place(std::ranges::find(pieces, Piece::Type::kUnknown, &Piece::type), ids.unknown);
  for (const auto& [key, id] : {std::pair<std::string, int32_t*>("pad_token", &ids.pad),
                                {"eos_token", &ids.end},
                                {"decoder_start_token", &ids.decoder_start}}) {
    if (declared.special_ids.contains(key + "_id")) {
      *id = declared.special_ids.at(key + "_id");
    } else if (declared.special_texts.contains(key)) {
      take_place(std::ranges::find(pieces, declared.special_texts.at(key), &Piece::text), *id);
    }
  }
  return ids;
}

VocabularySpec ReadPieceSpec(const fs::path& folder, Declarations declared) {
  VocabularySpec spec;
  const std::optional<TokenizerJson> file = ReadTokenizerFile(folder, declared);
  spec.model = ReadPieceModel(folder, file, declared);
  const PieceTable table = ParsePieceTable(spec.model, (folder / kSpieceFile).string());
  if (declared.tokenizer_class != kGenericClass) SetUnknownText(spec.model, "<unk>");
  spec.special = SpecialIdsOf(declared, table.pieces);

  int64_t first = std::ssize(table.pieces) + table.sentinels;
  const bool lists_sentinels = std::ranges::any_of(
      declared.tokens, [](const auto& token) { return NamesSentinel(token.second); });
  if (table.sentinels == 0 && !lists_sentinels && !declared.tokens.contains(first)) {
    // T5Tokenizer appends 100 unless it is told otherwise.
    spec.extra_ids = declared.extra_ids.value_or(file ? 0 : 100);
    first += CountSentinels(spec, table, folder.string());
  }
  std::vector<std::string>& added = spec.added_tokens;
  added = TokensFrom(first, declared.tokens, folder);
  if (table.sentinels == 0) {
    if (spec.extra_ids == 0) spec.extra_ids = TakeSentinels(added);
  } else if (std::ranges::all_of(added, NamesSentinel)) {
    // transformers may append a second set to mT5's own, for which the model has no rows.
    added.clear();
  }

  std::unordered_set<std::string> known(added.begin(), added.end());
  for (const Piece& piece : table.pieces) known.insert(piece.text);
  for (const std::string& token : declared.special_tokens) {
    if (!NamesSentinel(token) && known.insert(token).second) added.push_back(token);
  }
  const TokenizerJson* const pipeline = file && !declared.is_t5() ? &*file : nullptr;
  spec.rules = RulesOf(spec, table, declared, pipeline, folder).List();
  if (std::ranges::count(MadladTagsOf(spec, table), declared.languages.target,
                         &LanguageCode::text) > 0) {
    spec.languages = declared.languages;
  }
  return spec;
}

json ByteConfig(const AppendedTokens& appended) {
  std::vector<std::string> tokens;
  for (int32_t id = appended.first_id(); id < appended.end_id(); ++id) {
    const std::u32string characters = DecodeUtf8(appended.TextOf(id));
    if (characters.size() == 1 && characters[0] < 256) {
      throw InputError(
          "transformers' ByT5 tokenizer would take the added token '{}' for a byte. Leave it out: "
          "bytes spell every character.",
          appended.TextOf(id));
    }
    tokens.push_back(appended.TextOf(id));
  }
  // Without names for the spare rows, transformers could not decode them.
  if (tokens.empty()) tokens = SpareByteRowNames();
  json listed;
  const auto list = [&](int32_t id, const std::string& token, bool special) {
    listed[std::to_string(id)] = DescribeToken(token, appended.rules().Of(token), special);
  };
  for (int32_t id = appended.first_id(); const std::string& token : tokens)
    list(id++, token, NamesSentinel(token));
  for (const auto& [id, token] : appended.all_tokens()) {
    if (id < kFirstByteId) list(id, token, true);
  }
  return {{"tokenizer_class", kByteClass}, {"extra_ids", 0}, {"added_tokens_decoder", listed}};
}

json PieceConfig(const PieceTable& table, const AppendedTokens& appended,
                 const SpecialIds& special) {
  json sentinels = json::array();
  for (int32_t i = 0; i < appended.sentinel_count(); ++i) sentinels.push_back(SentinelName(i));
  return {{"tokenizer_class", kGenericClass},
          {"pad_token", table.pieces[special.pad].text},
          {"eos_token", table.pieces[special.end].text},
          {"unk_token", table.pieces[special.unknown].text},
          {"extra_ids", appended.sentinel_count()},
          {"additional_special_tokens", sentinels},
          {"model_input_names", json::array({"input_ids", "attention_mask"})}};
}

}  // namespace

VocabularySpec ReadHfTokenizer(const fs::path& folder) {
  const Declarations declared = ReadDeclarations(folder);
  return declared.tokenizer_class == kByteClass ? ReadByteSpec(folder, declared)
                                                : ReadPieceSpec(folder, declared);
}

void WriteHfTokenizer(const fs::path& folder, const VocabularySpec& spec) {
  constexpr std::string_view kName = "the vocabulary";
  // Refuses a vocabulary that would not load.
  const Languages languages = MakeVocabulary(spec, kName)->languages();
  const PieceTable table = PiecesOf(spec, kName);
  const AppendedTokens appended(spec, table, kName);
  const bool of_bytes = spec.kind == VocabularySpec::Kind::kBytes;
  json config = of_bytes ? ByteConfig(appended) : PieceConfig(table, appended, spec.special);
  config["clean_up_tokenization_spaces"] = false;
  if (!languages.source.empty()) config["src_lang"] = languages.source;
  if (!languages.target.empty()) config["tgt_lang"] = languages.target;
  std::map<std::string, std::string> files = {{kTokenizerConfigFile, config.dump(2) + "\n"}};
  if (!of_bytes) {
    files[kTokenizerFile] = FormatTokenizerJson(table, appended, spec.special);
    files[kSpieceFile] = spec.model;
  }

  MakeDirectories(folder);
  // What another tokenizer left here would be read as part of this one.
  for (const char* name : {kSpieceFile, kTokenizerFile, kAddedTokensFile, kSpecialTokensFile}) {
    std::error_code error;
    if (!files.contains(name)) fs::remove(folder / name, error);
    if (error) throw InputError("cannot remove {}: {}.", (folder / name).string(), error.message());
  }
  for (const auto& [name, contents] : files) WriteFileAtomically(folder / name, contents);
}

}  // namespace pentad::text
