#include "text/tokenizer/bundle.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/protobuf.h"
#include "text/tokenizer/vocabulary_json.h"
#include "text/tokenizer_json.h"
#include "text/unicode.h"

namespace pentad::text {
namespace {

using nlohmann::json;

constexpr std::string_view kBundleHeading = "pentad-tokenizer-1\n";

// Every field is of bytes.
enum BundleField : uint8_t {
  kBundledToken = 1,        // Repeated, in the order of the ids.
  kBundledTargetToken = 2,  // Likewise.
  kBundledScores = 3,       // Little-endian doubles.
  kBundledMerges = 4,       // Three little-endian 32-bit ids each.
  kBundledMap = 5,
  kBundledSourceModel = 6,
  kBundledTargetModel = 7,
  kBundledDescription = 8,  // All the rest, as JSON. It comes last, which shows a cut.
};

static_assert(sizeof(Merge) == 3 * sizeof(int32_t));

template <typename T>
std::string_view AsPacked(const std::vector<T>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)};
}

template <typename T>
void Unpack(std::string_view bytes, std::vector<T>& items) {
  if (bytes.size() % sizeof(T) != 0) throw InputError("a list ends in the middle of an item");
  items.resize(bytes.size() / sizeof(T));
  if (!items.empty()) std::memcpy(items.data(), bytes.data(), bytes.size());
}

json DescriptionOf(const TokenizerData& data) {
  json whole = json::array();
  for (const auto& [id, token] : data.whole_tokens) {
    whole.push_back(DescribeToken("", token.options, token.special));
    whole.back().erase("content");
    whole.back()["id"] = id;
  }
  return {{"class", data.traits().name},
          {"piece_count", data.piece_count},
          {"whole_tokens", whole},
          {"unknown", data.unknown},
          {"before_source", data.before_source},
          {"ends_source", data.ends_source},
          {"adds_prefix_space", data.adds_prefix_space},
          {"cleans_up_spaces", data.cleans_up_spaces},
          {"source_language", data.source_language},
          {"target_language", data.target_language},
          {"rows", data.rows},
          {"kept_settings", json::parse(data.kept_settings)}};
}

void ReadDescription(const json& description, TokenizerData& data) {
  const ClassTraits* traits = ClassNamed(TextUnder(description, "class"));
  if (traits == nullptr) throw InputError("its class is unknown");
  data.kind = traits->kind;
  const auto number = [](const json& object, const char* key) {
    return ReadTokenId(object, key).value_or(-1);
  };
  for (const json& token : description.at("whole_tokens"))
    data.whole_tokens[number(token, "id")] = {ReadTokenOptions(token), token.at("special")};
  for (const json& id : description.at("before_source"))
    data.before_source.push_back(number({{"id", id}}, "id"));
  data.piece_count = number(description, "piece_count");
  data.unknown = number(description, "unknown");
  data.rows = number(description, "rows");
  data.ends_source = description.at("ends_source");
  data.adds_prefix_space = description.at("adds_prefix_space");
  data.cleans_up_spaces = description.at("cleans_up_spaces");
  data.source_language = description.at("source_language");
  data.target_language = description.at("target_language");
  data.kept_settings = json(description.at("kept_settings").get<json::object_t>()).dump();
}

}  // namespace

void CheckTokenizerData(const TokenizerData& data) {
  for (const std::vector<std::string>* tokens : {&data.tokens, &data.target_tokens}) {
    if (tokens->size() > kMostTokens) throw InputError("it has over {} tokens", kMostTokens);
    for (size_t id = 0; id < tokens->size(); ++id) {
      if ((*tokens)[id].size() > kLongestToken || !IsValidUtf8((*tokens)[id]))
        throw InputError("its token {} is not UTF-8, or has over {} bytes", id, kLongestToken);
    }
  }
  const auto require_token = [&](int32_t id) {
    if (id < 0 || id >= std::ssize(data.tokens) || data.tokens[id].empty())
      throw InputError("it uses the id {}, which no token has", id);
  };
  require_token(data.unknown);
  for (const int32_t id : data.before_source) require_token(id);
  for (const auto& [id, token] : data.whole_tokens) require_token(id);
  for (const Merge& merge : data.merges) {
    for (const int32_t id : {merge.left, merge.right, merge.joined}) require_token(id);
  }
  const bool is_unigram = data.traits().splitting == Splitting::kUnigram;
  if (data.piece_count <= 0 || data.piece_count > std::ssize(data.tokens) ||
      std::ssize(data.scores) != (is_unigram ? data.piece_count : 0) ||
      !std::ranges::all_of(data.scores, [](double score) { return std::isfinite(score); })) {
    throw InputError("its subwords or their scores are missing");
  }
}

std::string EncodeBundle(const TokenizerData& data) {
  std::string bundle(kBundleHeading);
  const auto add = [&](BundleField field, std::string_view bytes) {
    bundle += protobuf::BytesField(field, bytes);
  };
  for (const std::string& token : data.tokens) add(kBundledToken, token);
  for (const std::string& token : data.target_tokens) add(kBundledTargetToken, token);
  if (!data.scores.empty()) add(kBundledScores, AsPacked(data.scores));
  if (!data.merges.empty()) add(kBundledMerges, AsPacked(data.merges));
  add(kBundledMap, data.character_map);
  add(kBundledSourceModel, data.source_model);
  add(kBundledTargetModel, data.target_model);
  add(kBundledDescription, DescriptionOf(data).dump());
  return bundle;
}

TokenizerData ParseBundle(std::string_view bundle) try {
  if (!bundle.starts_with(kBundleHeading)) {
    throw InputError("it does not start with {}, so a later version of Pentad may have written it",
                     TrimEnd(kBundleHeading));
  }
  TokenizerData data;
  std::string_view description;
  for (protobuf::Reader reader(bundle.substr(kBundleHeading.size()));
       const auto field = reader.Next();) {
    const std::string_view bytes = field->AsBytes();
    if (std::max(data.tokens.size(), data.target_tokens.size()) > kMostTokens) break;
    if (field->number == kBundledToken) data.tokens.emplace_back(bytes);
    if (field->number == kBundledTargetToken) data.target_tokens.emplace_back(bytes);
    if (field->number == kBundledScores) Unpack(bytes, data.scores);
    if (field->number == kBundledMerges) Unpack(bytes, data.merges);
    if (field->number == kBundledMap) data.character_map = bytes;
    if (field->number == kBundledSourceModel) data.source_model = bytes;
    if (field->number == kBundledTargetModel) data.target_model = bytes;
    if (field->number == kBundledDescription) description = bytes;
  }
  if (description.empty()) throw InputError("it is truncated");
  ReadDescription(ParseShallowJson(description), data);
  CheckTokenizerData(data);
  return data;
} catch (const json::exception& error) {
  throw InputError("{}", error.what());
}

}  // namespace pentad::text
