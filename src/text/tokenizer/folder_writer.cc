#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "text/piece_table.h"
#include "text/tokenizer/codec.h"
#include "text/tokenizer/folder.h"
#include "text/tokenizer_files.h"
#include "text/tokenizer_json.h"

namespace pentad::text {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

std::string JsonText(const std::string& text) { return json(text).dump(); }

// The long lists are written as text, since a tree of them would take several times the memory.
template <typename Item>
std::string JoinedItems(char open, size_t count, char close, const Item& item) {
  std::string list(1, open);
  for (size_t i = 0; i < count; ++i) {
    const std::string text = item(i);
    if (!text.empty()) list.append(list.size() > 1 ? "," : "").append(text);
  }
  return list + close;
}

std::string VocabObject(const std::vector<std::string>& tokens, size_t count) {
  return JoinedItems('{', count, '}', [&](size_t id) {
    return tokens[id].empty() ? "" : fmt::format("{}:{}", JsonText(tokens[id]), id);
  });
}

// `object` must have a member already.
std::string WithMember(std::string object, std::string_view key, std::string_view value) {
  object.pop_back();
  return object.append(",\"").append(key).append("\":").append(value).append("}");
}

std::string ModelObject(const TokenizerData& data) {
  const std::vector<std::string>& tokens = data.tokens;
  if (data.traits().splitting == Splitting::kUnigram) {
    const json options = {{"type", "Unigram"}, {"unk_id", data.unknown}, {"byte_fallback", false}};
    return WithMember(options.dump(), "vocab",
                      JoinedItems('[', data.piece_count, ']', [&](size_t id) {
                        return json::array({tokens[id], data.scores[id]}).dump();
                      }));
  }
  json options = {{"type", "BPE"}, {"byte_fallback", data.kind == TokenizerClass::kGemma}};
  if (data.kind != TokenizerClass::kBart)
    options.update({{"unk_token", tokens[data.unknown]}, {"fuse_unk", true}});
  const std::string merges = JoinedItems('[', data.merges.size(), ']', [&](size_t rank) {
    return json::array({tokens[data.merges[rank].left], tokens[data.merges[rank].right]}).dump();
  });
  return WithMember(WithMember(options.dump(), "vocab", VocabObject(tokens, data.piece_count)),
                    "merges", merges);
}

json ReplacingStep(const char* kind, std::string_view pattern, std::string_view content) {
  return {{"type", "Replace"}, {"pattern", {{kind, pattern}}}, {"content", content}};
}

json NormalizerOfClass(const TokenizerData& data) {
  using enum TokenizerClass;
  if (data.kind == kGemma) return ReplacingStep("String", " ", kSpacePiece);
  const bool has_map = !data.character_map.empty();
  if (data.kind == kBart || (data.kind == kNllb && !has_map)) return nullptr;
  json steps = json::array();
  if (has_map) {
    steps.push_back(
        {{"type", "Precompiled"}, {"precompiled_charsmap", EncodeBase64(data.character_map)}});
  }
  if (data.kind == kPegasus && !has_map) steps.push_back(ReplacingStep("Regex", "\\n", " "));
  if (data.kind == kMbart25 || data.kind == kMbart50)
    steps.push_back({{"type", "Strip"}, {"strip_left", false}, {"strip_right", true}});
  steps.push_back(ReplacingStep("Regex", " {2,}", data.kind == kMbart25 ? kSpacePiece : " "));
  return {{"type", "Sequence"}, {"normalizers", steps}};
}

// The pre-tokenizer and the decoder.
std::pair<json, json> WordStepsOfClass(const TokenizerData& data) {
  if (data.kind == TokenizerClass::kBart) {
    const json bytes = {{"type", "ByteLevel"},
                        {"add_prefix_space", data.adds_prefix_space},
                        {"trim_offsets", true},
                        {"use_regex", true}};
    return {bytes, bytes};
  }
  if (data.kind == TokenizerClass::kGemma) {
    const json decoders = {
        ReplacingStep("String", kSpacePiece, " "), {{"type", "ByteFallback"}}, {{"type", "Fuse"}}};
    return {nullptr, {{"type", "Sequence"}, {"decoders", decoders}}};
  }
  const json marks = {{"type", "Metaspace"},
                      {"replacement", kSpacePiece},
                      {"prepend_scheme", "always"},
                      {"split", true}};
  if (data.kind != TokenizerClass::kMbart25) return {marks, marks};
  return {{{"type", "Sequence"}, {"pretokenizers", {{{"type", "WhitespaceSplit"}}, marks}}}, marks};
}

json TemplateOf(const TokenizerData& data, const Vocabulary& vocabulary) {
  json single = json::array(), tokens = json::object();
  const auto add = [&](int32_t id) {
    const std::string& text = data.tokens[id];
    single.push_back({{"SpecialToken", {{"id", text}, {"type_id", 0}}}});
    tokens[text] = {{"id", text}, {"ids", json::array({id})}, {"tokens", json::array({text})}};
  };
  const Frame& frame = vocabulary.frame();
  std::ranges::for_each(frame.before_source, add);
  single.push_back({{"Sequence", {{"id", "A"}, {"type_id", 0}}}});
  if (frame.ends_source) add(vocabulary.special().end);
  std::ranges::for_each(frame.after_source, add);
  json pair = single;
  for (json part : single) {
    if (part.contains("Sequence")) part["Sequence"]["id"] = "B";
    pair.push_back(part);
  }
  return {{"type", "TemplateProcessing"},
          {"single", single},
          {"pair", pair},
          {"special_tokens", tokens}};
}

std::string TokenizerFileOf(const TokenizerData& data, const Vocabulary& vocabulary) {
  json added = json::array();
  for (const auto& [id, token] : data.whole_tokens) {
    added.push_back(DescribeToken(data.tokens[id], token.options, token.special));
    added.back()["id"] = id;
  }
  const auto [pre_tokenizer, decoder] = WordStepsOfClass(data);
  const json steps = {{"version", "1.0"},
                      {"added_tokens", added},
                      {"normalizer", NormalizerOfClass(data)},
                      {"pre_tokenizer", pre_tokenizer},
                      {"post_processor", TemplateOf(data, vocabulary)},
                      {"decoder", decoder}};
  return WithMember(steps.dump(), "model", ModelObject(data));
}

void DescribeLanguages(const TokenizerData& data, const Languages& languages, json& config) {
  const bool is_m2m100 = data.kind == TokenizerClass::kM2m100;
  const auto written = [&](const std::string& code) {
    return is_m2m100 ? code.substr(2, code.size() - 4) : code;
  };
  if (!languages.target.empty()) config["tgt_lang"] = written(languages.target);
  if (languages.source.empty()) return;
  const std::vector<std::string> built_in =
      BuiltInCodes(data.kind, TextUnder(config, "language_codes"));
  const bool is_refused = (is_m2m100 || data.kind == TokenizerClass::kMbart50) &&
                          std::ranges::count(built_in, languages.source) == 0;
  config[is_refused ? kAddedSourceKey : "src_lang"] = written(languages.source);
}

json TokenizerConfigOf(const Codec& codec, const Vocabulary& vocabulary) {
  const TokenizerData& data = codec.data();
  json config = json::parse(data.kept_settings);
  std::set<std::string> with_roles;
  for (const char* role : kTokenRoles) with_roles.insert(TextUnder(config, role));
  json listed = json::object(), extra = json::array();
  for (const auto& [id, token] : data.whole_tokens) {
    listed[std::to_string(id)] = DescribeToken(data.tokens[id], token.options, token.special);
    if (token.special && !with_roles.contains(data.tokens[id])) extra.push_back(data.tokens[id]);
  }
  // Every version of transformers knows BART's class by this name.
  const bool is_bart = data.kind == TokenizerClass::kBart;
  config.update({{"tokenizer_class", is_bart ? "BartTokenizer" : data.traits().name},
                 {"added_tokens_decoder", listed},
                 {"additional_special_tokens", extra},
                 {"clean_up_tokenization_spaces", data.cleans_up_spaces}});
  if (data.cleans_up_spaces && data.traits().splitting == Splitting::kBpe)
    config[kCleanUpBpeKey] = true;
  if (is_bart) config["add_prefix_space"] = data.adds_prefix_space;
  // CTranslate2 names this many spare rows.
  if (data.kind == TokenizerClass::kM2m100)
    config["num_madeup_words"] = std::max(data.rows - vocabulary.size(), 0);
  if (data.kind == TokenizerClass::kMarian) {
    config["separate_vocabs"] = !data.target_tokens.empty();
    if (!data.source_language.empty()) config["source_lang"] = data.source_language;
    if (!data.target_language.empty()) config["target_lang"] = data.target_language;
  }
  if (!codec.language_codes().empty()) DescribeLanguages(data, vocabulary.languages(), config);
  return config;
}

}  // namespace

void WriteTokenizerFiles(const fs::path& folder, const VocabularySpec& spec) {
  constexpr std::string_view kName = "the vocabulary";
  const std::unique_ptr<Vocabulary> vocabulary = MakeVocabulary(spec, kName);
  const std::shared_ptr<const Codec> codec = SharedCodec(spec, kName);
  const TokenizerData& data = codec->data();
  std::map<std::string, std::string> files;
  files[file_name::kConfig] = TokenizerConfigOf(*codec, *vocabulary).dump(2) + "\n";
  if (data.traits().splitting != Splitting::kSentencePiece) {
    files[file_name::kTokenizer] = TokenizerFileOf(data, *vocabulary);
  } else if (data.kind == TokenizerClass::kM2m100) {
    files[file_name::kVocab] = VocabObject(data.tokens, data.piece_count);
    files[file_name::kFairseqModel] = data.source_model;
  } else {
    files[file_name::kVocab] = VocabObject(data.tokens, data.piece_count);
    files[file_name::kSourceModel] = data.source_model;
    files[file_name::kTargetModel] = data.target_model;
    if (!data.target_tokens.empty())
      files[file_name::kTargetVocab] = VocabObject(data.target_tokens, data.target_tokens.size());
  }

  MakeDirectories(folder);
  // What another tokenizer left here would be read as part of this one.
  for (const std::string& name : TokenizerFileNames()) {
    std::error_code error;
    if (name != file_name::kModelConfig && !files.contains(name)) fs::remove(folder / name, error);
    if (error) throw InputError("cannot remove {}: {}.", (folder / name).string(), error.message());
  }
  for (const auto& [name, contents] : files) WriteFileAtomically(folder / name, contents);
}

}  // namespace pentad::text
