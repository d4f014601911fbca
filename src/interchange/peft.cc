#include "interchange/peft.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/contained.h"
#include "checkpoint/hf_weights.h"
#include "checkpoint/safetensors.h"
#include "graph/axes.h"
#include "interchange/fingerprints.h"
#include "interchange/hf_model.h"
#include "models/token_rows.h"
#include "nn/new_tokens.h"

namespace pentad::interchange {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr const char* kPeftSettingsFile = "adapter_config.json";
constexpr const char* kPeftWeightsFile = "adapter_model.safetensors";

struct PeftSettings {
  std::string base;
  double alpha;
  bool scales_by_root;  // Rank-stabilised LoRA.
};

constexpr const char* kBaseFingerprintKey = "pentad_base_fingerprint";
// For an adapter with a vocabulary of its own: JSON with its "new_tokens" and its "rules".
constexpr const char* kVocabularyKey = "pentad_vocabulary_v1";

constexpr const char *kSourceLanguageKey = "pentad_source_language",
                     *kTargetLanguageKey = "pentad_target_language";

// The names of the copies that PEFT has of one of the model's tables.
std::vector<std::string> PeftCopiesOf(const std::string& table, const TensorSpecs& all,
                                      const models::HfTables& modules) {
  if (!models::IsTokenTable(table)) return {};
  std::vector<std::string> names;
  const bool is_head = models::IsOutputKernel(table);
  if (!is_head && !table.starts_with("decoder/")) names.push_back(modules.encoder);
  if (!is_head && !table.starts_with("encoder/")) names.push_back(modules.decoder);
  const bool is_tied =
      std::ranges::none_of(all, [](const auto& one) { return models::IsOutputKernel(one.first); });
  if (is_head || (is_tied && !table.starts_with("encoder/"))) names.push_back(modules.head);
  for (std::string& name : names) name = fmt::format("base_model.model.{}.weight", name);
  return names;
}

// Those that are read here, that only describe the training, or whose effect is the set of weights,
// each of which must find its layer. Any other must be off.
constexpr std::string_view kHonouredOptions[] = {"peft_type",         "base_model_name_or_path",
                                                 "revision",          "lora_alpha",
                                                 "use_rslora",        "init_lora_weights",
                                                 "task_type",         "auto_mapping",
                                                 "peft_version",      "inference_mode",
                                                 "lora_dropout",      "megatron_core",
                                                 "qalora_group_size", "runtime_config",
                                                 "eva_config",        "ensure_weight_tying",
                                                 "merge_weights",     "r",
                                                 "rank_pattern",      "target_modules",
                                                 "exclude_modules",   "layers_to_transform",
                                                 "layers_pattern",    "bias"};
// These leave the base as it is.
constexpr std::string_view kHonouredStarts[] = {"gaussian", "orthogonal", "eva", "mica"};

void RefusePeftVariants(const json& file) {
  if (const std::string type = file.value("peft_type", "LORA"); type != "LORA")
    throw InputError("this adapter is {}, but Pentad opens only LORA", type);
  for (const auto& [name, value] : file.items()) {
    if (!value.empty() && value != false && std::ranges::count(kHonouredOptions, name) == 0)
      throw InputError("Pentad has no {}. Merge the adapter with PEFT's merge_and_unload()", name);
  }
  const json start = file.value("init_lora_weights", json());
  if (start.is_string() && std::ranges::count(kHonouredStarts, start.get<std::string>()) == 0) {
    throw InputError("Pentad has no {}. Have PEFT save the adapter as plain LoRA",
                     start.get<std::string>());
  }
}

// A revision chooses among a Hub model's versions, and means nothing to a folder.
std::string BaseNamedIn(const json& file) {
  const json name = file.value("base_model_name_or_path", json()),
             revision = file.value("revision", json());
  if (!name.is_string()) return "";
  std::error_code ignored;
  const auto base = name.get<std::string>();
  return revision.is_string() && !fs::exists(base, ignored)
             ? base + '@' + revision.get<std::string>()
             : base;
}

checkpoint::Metadata PeftMetadataOf(const fs::path& folder) {
  const fs::path path = checkpoint::PathWithin(folder, kPeftWeightsFile);
  return fs::exists(path) ? checkpoint::SafetensorsReader(path).metadata() : checkpoint::Metadata();
}

PeftSettings ReadPeftSettings(const fs::path& folder) {
  const fs::path path = checkpoint::PathWithin(folder, kPeftSettingsFile);
  const std::string text = checkpoint::ReadBoundedFile(path, checkpoint::kLargestJsonFile);
  try {
    json file = checkpoint::ParseJsonObject(text);
    // Those that Pentad wrote are the base's tables, but for the rows of the new tokens.
    if (PeftMetadataOf(folder).contains(kVocabularyKey)) file.erase("modules_to_save");
    RefusePeftVariants(file);
    return {BaseNamedIn(file), file.value("lora_alpha", 8.0), file.value("use_rslora", false)};
  } catch (const std::exception& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
}

LazyTensors OpenPeftWeights(const fs::path& folder) {
  const fs::path usual = checkpoint::PathWithin(folder, kPeftWeightsFile);
  const fs::path older = checkpoint::PathWithin(folder, "adapter_model.bin");
  return !fs::exists(usual) && fs::exists(older) ? checkpoint::OpenTorchFile(older)
                                                 : checkpoint::OpenSafetensors(usual);
}

nn::FactorNames PeftNamesOf(const std::string& module) {
  return {"base_model.model." + module + ".lora_A.weight",
          "base_model.model." + module + ".lora_B.weight"};
}

void ReadOwnVocabulary(const std::string& description, const fs::path& folder,
                       OpenedAdapter& adapter) {
  text::VocabularySpec& vocabulary = adapter.vocabulary;
  adapter.trained.new_tokens.first = text::MakeVocabulary(vocabulary, "the vocabulary")->size();
  try {
    const json own = checkpoint::ParseJsonObject(description);
    for (const json& token : own.at("new_tokens")) vocabulary.added_tokens.push_back(token);
    adapter.trained.new_tokens.count = std::ssize(own.at("new_tokens"));
    vocabulary.rules = own.at("rules");
  } catch (const std::exception& error) {
    throw InputError("{} has a damaged {}: {}", folder.string(), kVocabularyKey, error.what());
  }
}

void ReadTokenRows(const LazyTensors& stored, const TensorSpecs& base,
                   const models::HfTables& modules, const fs::path& folder,
                   models::TrainedAdapter& adapter) {
  const nn::NewTokens& tokens = adapter.new_tokens;
  for (const auto& [name, spec] : base) {
    if (!models::IsTokenTable(name)) continue;
    const std::string theirs = PeftCopiesOf(name, base, modules)[0];
    const auto found = stored.specs.find(theirs);
    if (found == stored.specs.end() || found->second.dtype != DType::kF32 ||
        found->second.shape.size() != 2 || found->second.shape[0] < tokens.end()) {
      throw InputError("{} was made for another model: its {} has no rows for the ids {} to {}",
                       folder.string(), theirs, tokens.first, tokens.end() - 1);
    }
    const Tensor table = stored.Fetch(theirs);
    const int64_t width = table.shape()[1];
    const Tensor rows(DType::kF32, {tokens.count, width}), scale(DType::kF32, {width});
    std::ranges::copy(table.elements<float>().subspan(tokens.first * width, rows.size()),
                      rows.elements<float>().begin());
    std::ranges::fill(scale.elements<float>(), 1.0F);
    adapter.factors[nn::RowFactorsOf(name).a] = rows;
    adapter.factors[nn::RowFactorsOf(name).b] = scale;
  }
}

void AddWholeTables(const LazyTensors& base, const models::HfTables& modules,
                    const models::TrainedAdapter& adapter, TensorMap& stored) {
  const LazyTensors grown = models::WithTokenRows(base, adapter.new_tokens, adapter.factors);
  for (const auto& [name, spec] : grown.specs) {
    if (!models::IsTokenTable(name)) continue;
    const Tensor table =
        models::IsOutputKernel(name) ? grown.Fetch(name).Transposed() : grown.Fetch(name);
    for (const std::string& theirs : PeftCopiesOf(name, grown.specs, modules))
      stored[theirs] = table;
  }
}

}  // namespace

bool IsPeftFolder(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / kPeftSettingsFile, ignored);
}

std::string PeftBaseOf(const fs::path& folder) { return ReadPeftSettings(folder).base; }

OpenedAdapter ReadPeftAdapter(const fs::path& folder, const OpenedModel& base) {
  const PeftSettings settings = ReadPeftSettings(folder);
  const LazyTensors stored = OpenPeftWeights(folder);
  checkpoint::Metadata metadata = PeftMetadataOf(folder);
  OpenedAdapter opened{.trained = {},
                       .origin = folder,
                       .settings = {},
                       .base_fingerprint = metadata[kBaseFingerprintKey],
                       .vocabulary = base.Vocabulary()};
  models::TrainedAdapter& adapter = opened.trained;
  TensorSpecs unread = stored.specs;
  if (metadata.contains(kVocabularyKey))
    ReadOwnVocabulary(metadata[kVocabularyKey], folder, opened);
  if (metadata.contains(kTargetLanguageKey))
    opened.vocabulary.languages = {metadata[kSourceLanguageKey], metadata[kTargetLanguageKey]};
  const models::ModelSpec model = base.Spec();
  if (adapter.new_tokens.count > 0) {
    const TensorSpecs& frozen = base.checkpoint.weights.specs;
    const models::HfTables tables = model.architecture->TablesInHf();
    ReadTokenRows(stored, frozen, tables, folder, adapter);
    for (const auto& [name, spec] : frozen) {
      for (const std::string& copy : PeftCopiesOf(name, frozen, tables)) unread.erase(copy);
    }
  }
  const auto modules = model.architecture->HfModules();
  for (const auto& [layer, module] : modules) {
    const auto [a, b] = PeftNamesOf(module);
    if (!stored.contains(a) || !stored.contains(b)) continue;
    const int64_t rank = stored.specs.at(a).shape.empty() ? 0 : stored.specs.at(a).shape[0];
    if (rank == 0) throw InputError("{} has an empty {}", folder.string(), a);
    const double divisor = settings.scales_by_root ? std::sqrt(rank) : static_cast<double>(rank);
    adapter.layers[layer] = {rank, settings.alpha / divisor};
  }
  const nn::Parameters wanted =
      models::ParametersOf(*models::WithAdapters(model.Make(), {{adapter.layers}}));
  const auto take = [&](const std::string& ours, const std::string& theirs) {
    const Dims& dims = wanted.at(ours).type.dims;
    const Shape matrix = ShapeOf(JoinHeads(dims));
    const TensorSpec& spec = stored.specs.at(theirs);
    if (spec.dtype != DType::kF32 || spec.shape != Shape{matrix[1], matrix[0]}) {
      throw InputError("{} was made for another model: its {} is {}, and this one needs {}",
                       folder.string(), theirs, Describe(spec.dtype, spec.shape),
                       Describe(DType::kF32, {matrix[1], matrix[0]}));
    }
    adapter.factors[ours] = stored.Fetch(theirs).Transposed().Reshaped(ShapeOf(dims));
    unread.erase(theirs);
  };
  for (const auto& [layer, module] : modules) {
    if (!adapter.layers.contains(layer)) continue;
    take(nn::FactorsOf(layer).a, PeftNamesOf(module).a);
    take(nn::FactorsOf(layer).b, PeftNamesOf(module).b);
  }
  if (!unread.empty()) {
    throw InputError(
        "{} has {}, which is no factor of this model's attention or feed-forward layers. Check the "
        "base model, or merge the adapter with PEFT's merge_and_unload().",
        folder.string(), unread.begin()->first);
  }
  if (adapter.layers.empty()) throw InputError("{} has no weights", folder.string());
  models::RequireFit(adapter, base.checkpoint.weights.specs);
  return opened;
}

void WritePeftAdapter(const fs::path& folder, const OpenedAdapter& opened, const OpenedModel& base,
                      const std::string& base_location) {
  const models::TrainedAdapter& adapter = opened.trained;
  const models::ModelSpec model = base.Spec();
  const auto modules = model.architecture->HfModules();
  const nn::LowRankUpdate update = adapter.layers.begin()->second;
  TensorMap stored;
  std::set<std::string> targets;
  for (const auto& [layer, own] : adapter.layers) {
    if (own != update) throw InputError("the adapter's layers differ in rank or scale");
    const std::string& module = modules.at(layer);
    targets.insert(module);
    const Tensor &a = adapter.factors.at(nn::FactorsOf(layer).a),
                 &b = adapter.factors.at(nn::FactorsOf(layer).b);
    stored[PeftNamesOf(module).a] = a.Reshaped({a.size() / own.rank, own.rank}).Transposed();
    stored[PeftNamesOf(module).b] = b.Reshaped({own.rank, b.size() / own.rank}).Transposed();
  }
  const double alpha = update.scale * static_cast<double>(update.rank);
  const size_t at = fs::exists(base_location) ? std::string::npos : base_location.find('@');
  json file = {{"peft_type", "LORA"},
               {"task_type", "SEQ_2_SEQ_LM"},
               {"base_model_name_or_path", base_location.substr(0, at)},
               {"revision", at != std::string::npos ? json(base_location.substr(at + 1)) : json()},
               {"r", update.rank},
               {"lora_alpha", alpha},
               {"lora_dropout", 0.0},
               {"bias", "none"},
               {"target_modules", targets},
               {"inference_mode", true}};
  MakeDirectories(folder);
  checkpoint::Metadata metadata = {
      {"format", "pt"}, {kBaseFingerprintKey, BaseFingerprintOf(base.checkpoint.weights, model)}};
  const text::VocabularySpec& vocabulary = opened.vocabulary;
  if (!vocabulary.languages.target.empty()) {
    metadata[kSourceLanguageKey] = vocabulary.languages.source;
    metadata[kTargetLanguageKey] = vocabulary.languages.target;
  }
  if (adapter.new_tokens.count > 0) {
    AddWholeTables(base.checkpoint.weights, model.architecture->TablesInHf(), adapter, stored);
    file["modules_to_save"] = {"embed_tokens", "lm_head"};
  }
  if (adapter.new_tokens.count > 0 || vocabulary.rules != base.settings.vocabulary.rules) {
    const plan::Texts own(vocabulary.added_tokens.end() - adapter.new_tokens.count,
                          vocabulary.added_tokens.end());
    metadata[kVocabularyKey] = json{{"new_tokens", own}, {"rules", vocabulary.rules}}.dump();
    WriteHfVocabulary(folder, vocabulary);
  }
  checkpoint::WriteSafetensors(folder / kPeftWeightsFile, Lazy(stored), metadata);
  WriteFileAtomically(folder / kPeftSettingsFile,
                      file.dump(2, ' ', false, json::error_handler_t::replace) + '\n');
}

}  // namespace pentad::interchange
