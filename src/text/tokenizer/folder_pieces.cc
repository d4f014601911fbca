#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/error.h"
#include "base/files.h"
#include "base/parsing.h"
#include "text/piece_table.h"
#include "text/tokenizer/character_map.h"
#include "text/tokenizer/folder.h"
#include "text/tokenizer/vocabulary_json.h"
#include "text/tokenizer_json.h"
#include "text/unicode.h"

namespace pentad::text {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using PieceIds = std::unordered_map<std::string_view, int32_t>;

PieceIds IdsOfPieces(const std::vector<std::string>& tokens) {
  PieceIds ids(tokens.size());
  for (int32_t id = 0; const std::string& token : tokens) ids[token] = id++;
  ids.erase("");
  return ids;
}

std::vector<Merge> NumberedMerges(const PieceLists& lists, const std::vector<std::string>& tokens) {
  std::vector<Merge> merges;
  if (lists.merged_ends.empty()) return merges;
  const PieceIds ids = IdsOfPieces(tokens);
  const auto id_of = [&](size_t start, size_t end) {
    const std::string_view piece = std::string_view(lists.merged).substr(start, end - start);
    const auto found = ids.find(piece);
    if (found != ids.end()) return found->second;
    throw InputError("its merge {} needs {:?}, which is not in the vocabulary", merges.size() + 1,
                     piece.substr(0, kLongestToken));
  };
  for (size_t i = 0, start = 0; i < lists.merged_ends.size(); i += 2) {
    const size_t middle = lists.merged_ends[i], end = lists.merged_ends[i + 1];
    merges.push_back({id_of(start, middle), id_of(middle, end), id_of(start, end)});
    start = end;
  }
  return merges;
}

// SentencePiece joins any two neighbours that spell a piece, and lists the pieces best first.
std::vector<Merge> ImpliedMerges(const std::vector<std::string>& tokens) {
  const PieceIds ids = IdsOfPieces(tokens);
  std::vector<Merge> merges;
  for (int32_t id = 0; const std::string_view token : tokens) {
    for (size_t cut = 1; cut < std::min(token.size(), kLongestToken); ++cut) {
      const auto left = ids.find(token.substr(0, cut));
      const auto right = left == ids.end() ? left : ids.find(token.substr(cut));
      if (right != ids.end()) merges.push_back({left->second, right->second, id});
    }
    ++id;
  }
  return merges;
}

// Each version of transformers wrote a class's steps a little otherwise. Any other step was put
// there on purpose, and the model may depend on it, though transformers 5 drops it.
bool IsUsualNormalizer(const json& step, TokenizerClass kind) {
  const std::string type = step.at("type");
  if (kind == TokenizerClass::kBart) return false;
  if (type != "Replace")
    return kind != TokenizerClass::kGemma && (type == "Precompiled" || type == "Strip");
  const std::string pattern =
      step.at("pattern").value("Regex", step["pattern"].value("String", ""));
  const std::string content = step.at("content");
  return (pattern == " " || pattern == " {2,}" || pattern == "\\n") &&
         (content == " " || content == kSpacePiece);
}

bool IsUsualPreTokenizer(const json& step, TokenizerClass kind) {
  const std::string type = step.at("type");
  if (kind == TokenizerClass::kBart) return type == "ByteLevel" && step.value("use_regex", true);
  if (kind == TokenizerClass::kGemma)
    return type == "Split" && step.at("pattern").value("String", "") == " ";
  return type == "WhitespaceSplit" ||
         (type == "Metaspace" && TextUnder(step, "replacement") == kSpacePiece);
}

void ReadUsualSteps(const json& file, TokenizerData& data) {
  for (const json& step : StepsOf(file, "normalizer", "normalizers")) {
    if (!IsUsualNormalizer(step, data.kind))
      throw UnsupportedFeature{"the normalizer " + TextUnder(step, "type")};
    if (step.at("type") != "Precompiled") continue;
    const std::optional<std::string> map = DecodeBase64(TextUnder(step, "precompiled_charsmap"));
    if (!map) throw InputError("its precompiled_charsmap is not base64");
    data.character_map = CharacterMap(*map).Compiled();
  }
  for (const json& step : StepsOf(file, "pre_tokenizer", "pretokenizers")) {
    if (!IsUsualPreTokenizer(step, data.kind))
      throw UnsupportedFeature{"the pre-tokenizer " + TextUnder(step, "type")};
  }
}

void CheckModelOptions(const json& model, const PieceLists& lists, const ClassTraits& traits) {
  // Early files name no type.
  const std::string type = model.value("type", lists.scores.empty() ? "BPE" : "Unigram");
  if (type != (traits.splitting == Splitting::kBpe ? "BPE" : "Unigram"))
    throw UnsupportedFeature{fmt::format("a {} model for the class {}", type, traits.name)};
  for (const std::string option : {"dropout", "continuing_subword_prefix", "end_of_word_suffix",
                                   "ignore_merges", "byte_fallback"}) {
    const json value = model.value(option, json());
    const bool is_off = value.is_null() || value == false || value == 0 ||
                        (value.is_string() && value.get<std::string>().empty());
    if (!is_off && !(option == "byte_fallback" && traits.kind == TokenizerClass::kGemma))
      throw UnsupportedFeature{"a model with " + option};
  }
}

void ReadGemmaTemplate(const json& file, const std::string& end_token, TokenizerData& data) {
  data.ends_source = false;
  for (const json& step : StepsOf(file, "post_processor", "processors")) {
    if (step.at("type") != "TemplateProcessing")
      throw UnsupportedFeature{"the post-processor " + TextUnder(step, "type")};
    bool is_after_text = false;
    for (const json& part : step.at("single")) {
      const std::string token = part.value("/SpecialToken/id"_json_pointer, "");
      if (!is_after_text && token.empty()) {
        is_after_text = true;
      } else if (!is_after_text) {
        data.before_source.push_back(
            ReadTokenId(step.at("special_tokens").at(token), "ids").value_or(-1));
      } else if (token != end_token || std::exchange(data.ends_source, true)) {
        throw UnsupportedFeature{"a template that puts more than the end token after a text"};
      }
    }
  }
}

void ReadTokenizerJsonPieces(std::string_view contents, FolderSettings& settings,
                             TokenizerData& data) {
  PieceLists lists;
  const json file = ParseTokenizerWithLists(contents, lists);
  CheckModelOptions(file.at("model"), lists, data.traits());
  ReadUsualSteps(file, data);
  if (data.kind == TokenizerClass::kGemma)
    ReadGemmaTemplate(file, settings.TokenFor("eos_token", "<eos>"), data);
  data.merges = NumberedMerges(lists, lists.tokens);
  data.tokens = std::move(lists.tokens);
  data.scores = std::move(lists.scores);
  if (settings.lists_added_tokens) return;
  for (const json& token : file.value("added_tokens", json())) {
    settings.added_tokens[ReadTokenId(token, "id").value_or(-1)] = {
        token.at("content"), WholeToken{ReadTokenOptions(token), token.value("special", false)}};
  }
}

std::vector<std::string> ReadVocabFile(const fs::path& path) {
  std::vector<std::string> tokens;
  ReadPartOfTokenizer(path, [&](std::string& contents) { tokens = ParseVocabJson(contents); });
  return tokens;
}

void ReadMergesFile(std::string& contents, TokenizerData& data) {
  PieceLists lists;
  std::ranges::replace(contents, '\r', '\n');
  for (std::string_view line : SplitAt('\n', contents)) {
    line = line.substr(0, line.find_last_not_of(' ') + 1);
    if (!line.empty() && !line.starts_with("#version")) lists.AddMerge(line);
  }
  if (lists.merged_ends.empty()) throw InputError("it has no merges");
  data.merges = NumberedMerges(lists, data.tokens);
}

std::string ReadModelFile(const fs::path& path, PieceTable& table) {
  std::string model;
  ReadPartOfTokenizer(path, [&](std::string& contents) { model = std::move(contents); });
  table = ParsePieceTable(model, path.string());
  try {
    const CharacterMap checked(table.settings.character_map);
  } catch (const InputError&) {
    ThrowDamagedModel(path.string());
  }
  return model;
}

void AppendPiece(const std::string& text, double score, TokenizerData& data) {
  data.tokens.push_back(text);
  if (data.traits().splitting == Splitting::kUnigram) data.scores.push_back(score);
}

// These take the place of the model's <pad> and </s>.
void AppendPegasusPreamble(const FolderSettings& settings, TokenizerData& data) {
  constexpr double kReservedScore = -100;
  std::string first = settings.TokenFor("mask_token", "<mask_1>");
  const std::string second = settings.TokenFor("mask_token_sent", "<mask_2>");
  if (first == second && !first.empty()) first = "<mask_1>";
  for (const std::string& token : {settings.TokenFor("pad_token", "<pad>"),
                                   settings.TokenFor("eos_token", "</s>"), first, second}) {
    if (!token.empty()) AppendPiece(token, 0, data);
  }
  for (int32_t i = 2; i < settings.pegasus_offset; ++i)
    AppendPiece(fmt::format("<unk_{}>", i), kReservedScore, data);
}

void ConvertModelFile(const fs::path& path, const FolderSettings& settings, TokenizerData& data) {
  PieceTable table;
  ReadModelFile(path, table);
  data.character_map = table.settings.character_map;
  // fairseq puts four tokens of its own in the place of the model's first three.
  size_t replaced = 3;
  if (data.kind == TokenizerClass::kPegasus) {
    AppendPegasusPreamble(settings, data);
    replaced = 2;
  } else {
    for (const char* token : {"<s>", "<pad>", "</s>", "<unk>"}) AppendPiece(token, 0, data);
  }
  for (size_t i = replaced; i < table.pieces.size(); ++i)
    AppendPiece(table.pieces[i].text, table.pieces[i].score, data);
  if (data.kind == TokenizerClass::kNllb) data.merges = ImpliedMerges(data.tokens);
}

void ReadSentencePieceFiles(const fs::path& folder, const FolderSettings& settings,
                            TokenizerData& data) {
  const bool is_marian = data.kind == TokenizerClass::kMarian;
  PieceTable table;
  data.tokens = ReadVocabFile(folder / file_name::kVocab);
  data.source_model = ReadModelFile(
      folder / (is_marian ? file_name::kSourceModel : file_name::kFairseqModel), table);
  if (!is_marian) return;
  data.target_model = ReadModelFile(folder / file_name::kTargetModel, table);
  if (settings.separate_vocabs)
    data.target_tokens = ReadVocabFile(folder / file_name::kTargetVocab);
}

// mBART-50's last code, or the rows for its further codes, give it away.
bool IsMbart50(const FolderSettings& settings, const TokenizerData& data, bool lists_codes) {
  const std::vector<std::string> codes = BuiltInCodes(TokenizerClass::kMbart50);
  if (!lists_codes) return settings.rows > std::ssize(data.tokens) + std::ssize(codes);
  return std::ranges::count(data.tokens, codes.back()) > 0;
}

}  // namespace

void ReadPiecesOfFolder(const fs::path& folder, FolderSettings& settings, TokenizerData& data) {
  using enum TokenizerClass;
  const bool has_json = IsPresent(folder / file_name::kTokenizer);
  if (data.traits().splitting == Splitting::kSentencePiece) {
    ReadSentencePieceFiles(folder, settings, data);
  } else if (has_json || data.kind == kGemma) {
    ReadPartOfTokenizer(folder / file_name::kTokenizer, [&](std::string& contents) {
      ReadTokenizerJsonPieces(contents, settings, data);
    });
  } else if (data.kind == kBart) {
    data.tokens = ReadVocabFile(folder / file_name::kVocab);
    ReadPartOfTokenizer(folder / file_name::kMerges,
                        [&](std::string& contents) { ReadMergesFile(contents, data); });
  } else {
    ConvertModelFile(
        folder / (data.kind == kPegasus ? file_name::kPegasusModel : file_name::kFairseqModel),
        settings, data);
  }
  if (data.kind == kMbart25 && settings.class_name.empty() && IsMbart50(settings, data, has_json))
    data.kind = kMbart50;
  if ((data.kind == kMbart25 || data.kind == kMbart50) && !has_json) {
    for (const std::string& code : BuiltInCodes(data.kind)) AppendPiece(code, 0, data);
    AppendPiece("<mask>", 0, data);
  }
  data.piece_count = static_cast<int32_t>(data.tokens.size());
}

}  // namespace pentad::text
