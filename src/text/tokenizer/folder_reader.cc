#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "base/files.h"
#include "text/languages.h"
#include "text/tokenizer/codec.h"
#include "text/tokenizer/folder.h"
#include "text/tokenizer_files.h"

namespace pentad::text {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

TokenizerClass ClassOfFolder(const fs::path& folder, const FolderSettings& settings) {
  const bool is_named = !settings.class_name.empty();
  const ClassTraits* traits =
      is_named ? ClassNamed(settings.class_name) : ClassOfModelType(settings.model_type);
  if (traits == nullptr) {
    throw InputError(
        "the tokenizer in {} has the {} '{}', which Pentad cannot follow. It knows those of T5, "
        "BART, mBART, Marian, M2M100, NLLB, Pegasus and Gemma.",
        folder.string(), is_named ? "tokenizer_class" : "model_type",
        is_named ? settings.class_name : settings.model_type);
  }
  const bool is_nllb = !is_named && traits->kind == TokenizerClass::kM2m100 &&
                       !IsPresent(folder / file_name::kVocab);
  return is_nllb ? TokenizerClass::kNllb : traits->kind;
}

// Empty if the class has none.
std::string_view UsualToken(TokenizerClass kind, std::string_view role) {
  using enum TokenizerClass;
  const bool is_of_fairseq = kind != kMarian && kind != kPegasus && kind != kGemma;
  if (role == "unk_token") return "<unk>";
  if (role == "pad_token") return "<pad>";
  if (role == "eos_token") return kind == kGemma ? "<eos>" : "</s>";
  if (role == "bos_token" && kind == kGemma) return "<bos>";
  if (role == "mask_token")
    return kind == kPegasus ? "<mask_2>" : kind == kMarian || kind == kM2m100 ? "" : "<mask>";
  if (!is_of_fairseq || (role == "cls_token" && kind == kM2m100)) return "";
  return role == "sep_token" ? "</s>" : "<s>";
}

// Gives ids to the tokens that the files and the class add to the pieces.
class TokenRegister {
 public:
  TokenRegister(const FolderSettings& settings, TokenizerData& data)
      : settings_(settings), data_(data), ids_(data.tokens.size()) {
    for (int32_t id = 0; const std::string& token : data.tokens) ids_[token] = id++;
    ids_.erase("");
    for (const char* role : kTokenRoles) special_.insert(TextFor(role));
    const std::vector<std::string> extra = ExtraSpecialTokens();
    special_.insert(extra.begin(), extra.end());

    // These classes number their codes from the last piece, unless a file gives those ids.
    const bool lacks_codes = data.kind == TokenizerClass::kNllb && !ids_.contains("eng_Latn") &&
                             !settings.added_tokens.contains(data.piece_count);
    if (data.kind == TokenizerClass::kM2m100 || lacks_codes) {
      for (const std::string& code : BuiltInCodes(data.kind, settings.m2m100_code_set)) Place(code);
      if (lacks_codes) Place(TextFor("mask_token"));
    }
    for (const auto& [id, token] : settings.added_tokens) AddDeclared(id, token);
    for (const char* role : kTokenRoles) AddRole(role);
    for (const std::string& token : extra) AddWhole(token, {.special = true});
    MarkLanguageCodes();
  }

  std::string TextFor(const char* role) const {
    return settings_.TokenFor(role, UsualToken(data_.kind, role));
  }

  // -1 if there is no such token.
  int32_t IdFor(const char* role) const {
    const auto found = ids_.find(TextFor(role));
    return found != ids_.end() ? found->second : -1;
  }

 private:
  std::vector<std::string> ExtraSpecialTokens() const {
    if (settings_.extra_special_tokens) return *settings_.extra_special_tokens;
    if (data_.kind != TokenizerClass::kPegasus) return {};
    std::vector<std::string> tokens = {settings_.TokenFor("mask_token_sent", "<mask_1>")};
    for (int32_t i = 2; i < settings_.pegasus_offset; ++i)
      tokens.push_back(fmt::format("<unk_{}>", i));
    return tokens;
  }

  int32_t Place(const std::string& token) {
    if (token.empty()) return -1;
    const auto [entry, is_new] = ids_.try_emplace(token, static_cast<int32_t>(data_.tokens.size()));
    if (is_new) data_.tokens.push_back(token);
    return entry->second;
  }

  // What was said of a token first holds.
  void AddWhole(const std::string& token, WholeToken whole) {
    if (token.empty()) return;
    if (data_.traits().splitting == Splitting::kSentencePiece) {
      if (whole.options.single_word) throw UnsupportedFeature{"the single_word token " + token};
      whole.options.normalized = false;
    }
    data_.whole_tokens.try_emplace(Place(token), whole);
  }

  void AddDeclared(int32_t id, const DeclaredToken& token) {
    if (!ids_.contains(token.text) && id != std::ssize(data_.tokens)) {
      throw InputError("it gives {:?} the id {}, but the first free id is {}", token.text, id,
                       data_.tokens.size());
    }
    const bool is_special = special_.contains(token.text);
    AddWhole(token.text, token.whole.value_or(WholeToken{{.normalized = !is_special}, is_special}));
  }

  void AddRole(const char* role) {
    WholeToken whole;
    if (std::string_view(role) == "mask_token" && data_.traits().frames_languages())
      whole.options = {.normalized = data_.kind == TokenizerClass::kNllb, .lstrip = true};
    const auto declared = settings_.roles.find(role);
    AddWhole(TextFor(role),
             declared == settings_.roles.end() ? whole : declared->second.whole.value_or(whole));
    if (IdFor(role) >= 0) data_.whole_tokens[IdFor(role)].special = true;
  }

  // Some files leave the codes among the pieces, or add them as ordinary tokens.
  void MarkLanguageCodes() {
    if (!data_.traits().frames_languages()) return;
    for (const std::string& code : BuiltInCodes(data_.kind, settings_.m2m100_code_set)) {
      if (ids_.contains(code)) AddWhole(code, {});
    }
    for (auto& [id, whole] : data_.whole_tokens)
      whole.special |= HasShapeOfCode(data_.kind, data_.tokens[id]);
  }

  const FolderSettings& settings_;
  TokenizerData& data_;
  std::unordered_map<std::string, int32_t> ids_;
  std::set<std::string> special_;
};

void DropTokensWithoutRows(const FolderSettings& settings, TokenizerData& data) {
  const int32_t source_rows = std::max(settings.rows.value_or(INT32_MAX), 0);
  const int32_t target_rows = std::max(settings.target_rows.value_or(source_rows), 0);
  const auto cut = [](auto& items, size_t count) { items.resize(std::min(items.size(), count)); };
  // Marian's config.json has a decoder_vocab_size even where nothing reads it.
  const int32_t rows =
      data.kind == TokenizerClass::kGemma ? std::min(source_rows, target_rows) : source_rows;
  cut(data.tokens, rows);
  cut(data.scores, rows);
  cut(data.target_tokens, target_rows);
  data.rows = settings.rows ? rows : 0;
  data.piece_count = std::min(data.piece_count, rows);
  data.whole_tokens.erase(data.whole_tokens.lower_bound(rows), data.whole_tokens.end());
  std::erase_if(data.merges, [&](const Merge& merge) {
    return std::max({merge.left, merge.right, merge.joined}) >= rows;
  });
}

// Completes `data`, whose pieces have been read, and returns its special ids.
SpecialIds SettleTokens(const FolderSettings& settings, TokenizerData& data) {
  using enum TokenizerClass;
  const TokenRegister tokens(settings, data);
  DropTokensWithoutRows(settings, data);
  data.unknown = tokens.IdFor("unk_token");
  if (data.kind == kBart) data.before_source = {tokens.IdFor("cls_token")};
  data.adds_prefix_space = settings.adds_prefix_space && data.kind == kBart;
  data.cleans_up_spaces =
      settings.cleans_up_spaces &&
      (data.traits().splitting != Splitting::kBpe || settings.cleans_up_bpe_too);
  if (data.kind == kMarian) {
    data.source_language = settings.marian_languages.source;
    data.target_language = settings.marian_languages.target;
  }
  // A null stops the class from adding its usual token, for which the model would have no row.
  json kept = json::parse(settings.kept);
  for (const char* role : kTokenRoles) {
    const int32_t id = tokens.IdFor(role);
    if (id >= 0 && id < std::ssize(data.tokens)) {
      kept[role] = data.tokens[id];
    } else if (!UsualToken(data.kind, role).empty()) {
      kept[role] = nullptr;
    }
  }
  data.kept_settings = kept.dump();
  CheckTokenizerData(data);

  SpecialIds ids = {settings.pad.value_or(tokens.IdFor("pad_token")),
                    settings.end.value_or(tokens.IdFor("eos_token")), data.unknown};
  const bool starts_with_pad = data.kind == kMarian || data.kind == kPegasus;
  ids.decoder_start =
      settings.decoder_start.value_or(data.kind == kGemma ? tokens.IdFor("bos_token")
                                      : starts_with_pad   ? ids.pad
                                                          : ids.end);
  return ids;
}

// A class saves a src_lang of its own if it was given none, so that alone shows nothing.
Languages LanguagesOfFolder(const Languages& declared, const Codec& codec) {
  const auto has = [&](const std::string& code) {
    return std::ranges::any_of(codec.language_codes(), [&](const LanguageCode& own) {
      return own.text == code || own.text == fmt::format("__{}__", code);
    });
  };
  const bool needs_source = codec.data().traits().frames_languages();
  return has(declared.target) && (!needs_source || has(declared.source)) ? declared : Languages();
}

}  // namespace

const std::vector<std::string>& TokenizerFileNames() {
  using namespace file_name;
  static const std::vector<std::string> names = {
      kModelConfig, kConfig, kSpecialTokens, kAddedTokens,  kTokenizer,   kChatTemplate, kVocab,
      kTargetVocab, kMerges, kFairseqModel,  kPegasusModel, kSourceModel, kTargetModel};
  return names;
}

VocabularySpec ReadTokenizerFiles(const fs::path& folder) {
  const std::string name = "the tokenizer in " + folder.string();
  FolderSettings settings = ReadFolderSettings(folder);
  VocabularySpec spec;
  spec.kind = VocabularySpec::Kind::kTokenizer;
  TokenizerData data;
  data.kind = ClassOfFolder(folder, settings);
  ReadPiecesOfFolder(folder, settings, data);
  try {
    spec.special = SettleTokens(settings, data);
  } catch (const InputError& error) {
    throw InputError("{} does not hold together: {}. Save it again with transformers.", name,
                     error.what());
  } catch (const UnsupportedFeature& unsupported) {
    throw InputError("{} has {}, which Pentad cannot follow.", name, unsupported.feature);
  }
  spec.model = EncodeBundle(std::exchange(data, {}));
  if (spec.model.size() > kLargestBundle)
    throw InputError("{} would take over {} MiB in a checkpoint.", name, kLargestBundle >> 20);
  spec.languages = LanguagesOfFolder(settings.languages, *SharedCodec(spec, name));
  // Refuses special ids that are out of range.
  MakeVocabulary(spec, name);
  return spec;
}

}  // namespace pentad::text
