#include "interchange/hf_model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "checkpoint/contained.h"
#include "checkpoint/hf_weights.h"
#include "interchange/generation_config.h"
#include "text/hf_tokenizer.h"
#include "text/tokenizer_files.h"

namespace pentad::interchange {
namespace {

using nlohmann::json;

// Gemma's tokenizer.json has 34 MB.
constexpr uint64_t kLargestHfSettings = uint64_t{4} << 20, kLargestHfTokenizer = uint64_t{64} << 20;

constexpr const char* kMergedAdaptersKey = "pentad_merged_adapters";

std::filesystem::path CheckedHfFile(const std::filesystem::path& folder, const char* name,
                                    uint64_t limit) {
  std::filesystem::path path = checkpoint::PathWithin(folder, name);
  checkpoint::RequireAtMost(path, limit);
  return path;
}

const models::Family& FamilyOf(const json& file) {
  const json named = file.value("model_type", json());
  const std::string type = named.is_null() ? "t5" : named.get<std::string>();
  std::vector<std::string> known;
  for (const models::Family& family : models::Families()) {
    if (std::ranges::count(family.hf_types, type) > 0) return family;
    known.insert(known.end(), family.hf_types.begin(), family.hf_types.end());
  }
  throw InputError("this is a '{}' model, but Pentad opens only {}", type, fmt::join(known, ", "));
}

bool HasOwnTokenizer(const models::Family& family) {
  return family.hf_tokenizer == text::VocabularySpec::Kind::kTokenizer;
}

void RequireWritesText(const json& file) {
  const json classes = file.value("architectures", json());
  for (const std::string name : classes.is_array() ? classes : json::array()) {
    for (const char* head :
         {"Classification", "ForQuestionAnswering", "ForCausalLM", "EncoderModel"}) {
      if (name.ends_with(head))
        throw InputError("this is a {}, but Pentad opens only models that write text from text",
                         name);
    }
  }
}

void ReadHfSettings(const json& file, plan::Settings& settings) {
  settings.run.architecture = FamilyOf(file).name;
  RequireWritesText(file);
  if (file.contains("quantization_config"))
    throw InputError(
        "these weights are quantised by another program. Open the original model, and give --quantize int8");
  settings.architecture().ReadHfConfig(file);
  settings.lora.merged = file.value(kMergedAdaptersKey, plan::Texts());
  for (const Field& field : settings.ListFields()) {
    const bool counts =
        field.is_of_weights() || (field.group == settings.architecture().family->group);
    const std::string objection = counts ? field.Objection(field.get()) : "";
    if (!objection.empty()) settings.Refuse(field.member, objection);
  }
}

template <typename Use>
auto WithHfConfig(const std::filesystem::path& folder, const Use& use) {
  const std::filesystem::path path = CheckedHfFile(folder, "config.json", kLargestHfSettings);
  const std::string text = ReadFile(path);
  try {
    return use(json::parse(text));
  } catch (const std::exception& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
}

}  // namespace

bool IsHfFolder(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / "config.json", ignored);
}

std::vector<std::string> TokenizerFilesToFetch(const std::filesystem::path& folder, bool to_run) {
  return WithHfConfig(folder, [&](const json& file) {
    if (plan::Settings trial; to_run) ReadHfSettings(file, trial);
    return HasOwnTokenizer(FamilyOf(file)) ? text::TokenizerFileNames() : plan::Texts();
  });
}

text::VocabularySpec ReadHfVocabulary(const std::filesystem::path& folder) {
  for (const char* name : {"tokenizer_config.json", "added_tokens.json", "special_tokens_map.json"})
    CheckedHfFile(folder, name, kLargestHfSettings);
  for (const std::string& name : text::TokenizerFileNames())
    CheckedHfFile(folder, name.c_str(), kLargestHfTokenizer);
  const bool has_own =
      WithHfConfig(folder, [](const json& file) { return HasOwnTokenizer(FamilyOf(file)); });
  return has_own ? text::ReadTokenizerFiles(folder) : text::ReadHfTokenizer(folder);
}

void WriteHfVocabulary(const std::filesystem::path& folder,
                       const text::VocabularySpec& vocabulary) {
  const bool is_own = vocabulary.kind == text::VocabularySpec::Kind::kTokenizer;
  (is_own ? text::WriteTokenizerFiles : text::WriteHfTokenizer)(folder, vocabulary);
}

OpenedModel OpenHfModel(const std::filesystem::path& folder) {
  OpenedModel model{.origins = {folder / "config.json"}};
  plan::Settings& settings = model.settings;
  WithHfConfig(folder, [&](const json& file) { ReadHfSettings(file, settings); });
  model.checkpoint.weights =
      settings.architecture().WeightsFromHf(checkpoint::OpenHfWeights(folder));
  model.AdoptVocabulary(ReadHfVocabulary(folder));
  ReadGenerationConfig(folder, *text::MakeVocabulary(model.Vocabulary(), folder.string()),
                       settings);
  return model;
}

void WriteHfModel(const std::filesystem::path& folder, const OpenedModel& model,
                  checkpoint::StoredFloat precision) {
  const models::ModelSpec spec = model.Spec();
  const text::VocabularySpec vocabulary = model.Vocabulary();
  if (!spec.architecture->family->hf_types.empty() &&
      HasOwnTokenizer(*spec.architecture->family) !=
          (vocabulary.kind == text::VocabularySpec::Kind::kTokenizer)) {
    throw InputError("transformers has no {} with this kind of vocabulary",
                     spec.architecture->family->title);
  }
  const std::unique_ptr<text::Vocabulary> made = text::MakeVocabulary(vocabulary, "the vocabulary");
  const LazyTensors weights = spec.architecture->FitToHf(model.checkpoint.weights, *made);
  json file = {{"decoder_start_token_id", made->special().decoder_start},
               {"pad_token_id", made->special().pad},
               {"eos_token_id", made->special().end}};
  spec.architecture->WriteHfConfig(file);
  if (!model.settings.lora.merged.empty()) file[kMergedAdaptersKey] = model.settings.lora.merged;

  constexpr int64_t kShardBytes = 5'000'000'000;
  MakeDirectories(folder);
  WriteHfVocabulary(folder, vocabulary);
  // CTranslate2's converter tells mBART-50 from mBART-25 by this copy.
  file["tokenizer_class"] =
      json::parse(ReadFile(folder / "tokenizer_config.json")).at("tokenizer_class");
  checkpoint::WriteHfWeights(folder, spec.architecture->WeightsToHf(weights), precision,
                             kShardBytes);
  WriteGenerationConfig(folder, model.settings, *made);
  WriteFileAtomically(folder / "config.json", file.dump(2) + '\n');
}

}  // namespace pentad::interchange
