#include "interchange/model_source.h"

#include <algorithm>

#include "backends/cpu/packed_weights.h"
#include "base/files.h"
#include "base/log.h"
#include "base/system.h"
#include "checkpoint/checkpoint.h"
#include "checkpoint/checkpoint_store.h"
#include "checkpoint/contained.h"
#include "checkpoint/t5x_checkpoint.h"
#include "interchange/adapters.h"
#include "interchange/hf_model.h"
#include "interchange/peft.h"
#include "models/t5/architecture.h"
#include "models/t5/published.h"
#include "models/t5/weights.h"
#include "remote/hub.h"
#include "remote/url.h"
#include "remote/url_cache.h"

namespace pentad::interchange {
namespace {

namespace fs = std::filesystem;

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// A mistyped local path must not go to the network, so a name needs its owner, and there must be
// no folder of the owner's name. T5's first names had none.
bool MeansHubModel(const std::string& location) {
  if (Exists(location) || !remote::LooksLikeHubName(location)) return false;
  const fs::path owner = fs::path(location).parent_path();
  if (!owner.empty()) return !Exists(owner);
  const std::string name = location.substr(0, location.find('@'));
  return name == "t5-small" || name == "t5-base" || name == "t5-large" || name == "t5-3b" ||
         name == "t5-11b";
}

// The T5X checkpoint that `path` and `step` mean, if they mean one.
std::optional<fs::path> FindT5xCheckpoint(const fs::path& path, std::optional<int64_t> step) {
  if (!Exists(path) || checkpoint::IsCheckpointFolder(path)) return std::nullopt;
  if (fs::is_directory(path)) {
    if (checkpoint::CheckpointStore(path).Latest()) return std::nullopt;
    const auto all = checkpoint::T5xCheckpointsIn(path);
    for (auto entry = all.rbegin(); entry != all.rend(); ++entry) {
      if (!step || entry->first == *step) return entry->second;
    }
    if (!all.empty())
      throw InputError("{} has no checkpoint of step {}", path.string(), step.value_or(0));
  }
  return checkpoint::IsT5xCheckpoint(path) ? std::optional(path) : std::nullopt;
}

// T5's standard one comes from google-t5/t5-small.
text::VocabularySpec FetchSentencePiece(const std::string& location) {
  const bool with_sentinels = location == models::kT5VocabularyUrl;
  const bool is_t5s =
      with_sentinels || location == "gs://t5-data/vocabs/cc_all.32000/sentencepiece.model";
  const auto file = is_t5s ? remote::FetchHubFile("google-t5/t5-small", "spiece.model")
                           : remote::LocalPath(location);
  if (!file)
    throw Error("google-t5/t5-small has no spiece.model, which stands in for {}", location);
  return {.model = ReadFile(*file), .extra_ids = with_sentinels ? 100 : 0, .added_tokens = {}};
}

text::VocabularySpec UsualVocabulary(int64_t vocab_size, const fs::path& path) {
  for (const models::T5Variant& variant : models::T5Variants()) {
    if (variant.vocab_size != vocab_size) continue;
    text::VocabularySpec spec{text::VocabularySpec::Kind::kBytes, "", 0, {}};
    if (!variant.vocabulary.empty()) spec = FetchSentencePiece(variant.vocabulary);
    spec.extra_ids = variant.extra_ids;
    return spec;
  }
  throw InputError("{} does not say which vocabulary has its {} ids. Give --vocab FILE.",
                   path.string(), vocab_size);
}

OpenedModel ImportT5x(const fs::path& path, const std::string& vocabulary,
                      const OpenOptions& options) {
  const checkpoint::T5xCheckpoint source =
      checkpoint::OpenT5xCheckpoint(path, options.with_optimizer);
  const LazyTensors target = models::UnstackT5xLayers(source.target);
  OpenedModel model{.origins = {path}, .has_settings = Exists(path / kT5xSettingsFile)};
  model.checkpoint.state.step = source.step;
  models::T5Config config;
  if (model.has_settings) {
    const fs::path file = checkpoint::PathWithin(path, kT5xSettingsFile);
    model.settings =
        options.format.read(checkpoint::ReadBoundedFile(file, checkpoint::kLargestSettings), file);
    model.checkpoint.state.vocabulary = checkpoint::ReadBoundedFile(
        checkpoint::PathWithin(path, kT5xVocabularyFile), checkpoint::kLargestVocabulary);
    const models::ModelSpec spec = model.Spec();
    if (models::AsT5(spec) == nullptr) throw InputError("{} does not describe a T5", file.string());
    config = *models::AsT5(spec);
  } else {
    config = models::T5ConfigFromT5xShapes(target.specs);
    model.settings.run.architecture = "t5";
    dynamic_cast<models::T5Architecture&>(model.settings.architecture()).Describe(config);
  }
  if (!model.has_settings && !options.has_vocabulary) {
    model.AdoptVocabulary(vocabulary.empty() ? UsualVocabulary(config.shape.vocab_size, path)
                                             : OpenVocabulary(vocabulary, options.format));
    LogInfo(
        "{} has no settings. By its shapes it is taken for a T5 {} and {}.", path.string(),
        config.mlp_activations.size() > 1 ? "with gated GELU" : "with ReLU",
        vocabulary.empty() ? "the usual vocabulary of its size" : "the vocabulary that was given");
  }
  model.checkpoint.weights = models::T5WeightsFromT5x(config, target);
  model.checkpoint.optimizer =
      models::AdafactorFromT5x(config, source.param_states, source.target.specs, path.string());
  return model;
}

}  // namespace

fs::path Localized(const std::string& location, bool with_weights) {
  if (location.starts_with("gs://")) return remote::FetchFolder(location);
  if (remote::IsUrl(location)) return remote::LocalPath(location);
  if (!MeansHubModel(location)) return location;
  return remote::FetchHubModel(
      location.find('/') == std::string::npos ? "google-t5/" + location : location, with_weights,
      [&](const fs::path& folder) { return TokenizerFilesToFetch(folder, with_weights); });
}

bool HoldsOwnCheckpoints(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) && checkpoint::CheckpointStore(path).Latest();
}

int ConvertingThreads() {
  // Each thread holds an array twice while it converts it.
  constexpr int kMostAtOnce = 8;
  return std::min(AvailableCores(), kMostAtOnce);
}

std::string OpenedModel::Name() const {
  const fs::path origin = origins.at(0);
  return origin.stem() == "config" ? origin.parent_path() : origin;
}

void OpenedModel::AdoptVocabulary(const text::VocabularySpec& vocabulary) {
  checkpoint.state.vocabulary = vocabulary.model;
  settings.vocabulary.Describe(vocabulary);
  // A byte takes about a quarter of the text that a piece does.
  const int64_t scale = vocabulary.kind == text::VocabularySpec::Kind::kBytes ? 4 : 1;
  settings.data.limits = {.source = 512 * scale, .target = 256 * scale};
}

OpenedModel OpenModel(const plan::ModelChoice& choice, const OpenOptions& options) {
  if (!choice.adapter.empty()) {
    const OpenedModel base =
        OpenModel({.location = choice.location, .vocabulary = choice.vocabulary}, {options.format});
    return Merge(base, OpenAdapter(choice.adapter, choice, base, options.format));
  }
  const fs::path path = Localized(choice.location, true);
  const auto merged = [&] {
    const AdapterOnBase both = OpenWithBase(path, choice, options.format);
    return Merge(both.base, both.adapter);
  };
  OpenedModel opened;
  const bool is_run = !options.is_base && HoldsOwnCheckpoints(path);
  if (!is_run && IsPeftFolder(path)) {
    opened = merged();
  } else if (!is_run && IsHfFolder(path)) {
    opened = OpenHfModel(path);
  } else if (const auto t5x = FindT5xCheckpoint(path, choice.step)) {
    opened = ImportT5x(*t5x, choice.vocabulary, options);
  } else {
    using checkpoint::Contents;
    const auto [folder, found] = checkpoint::OpenModelCheckpoint(
        path, choice.step, options.with_optimizer ? Contents::kEverything : Contents::kNoOptimizer);
    opened = models::AreFactors(found.weights.specs)
                 ? merged()
                 : OpenedModel{.checkpoint = found,
                               .settings = SettingsIn(folder, found.state, options.format),
                               .origins = {folder / checkpoint::kConfigFile}};
  }
  opened.stored_weights = opened.checkpoint.weights;
  opened.checkpoint.weights = cpu::Dequantized(opened.stored_weights);
  if (choice.step && opened.checkpoint.state.step != *choice.step)
    throw InputError("{} has no checkpoint of step {}", choice.location, *choice.step);
  if (!choice.vocabulary.empty() && OpenVocabulary(choice.vocabulary, options.format).model !=
                                        opened.checkpoint.state.vocabulary) {
    throw InputError("{} has a vocabulary of its own, and it is not {}", choice.location,
                     choice.vocabulary);
  }
  return opened;
}

plan::Settings SettingsIn(const fs::path& folder, const checkpoint::Checkpoint& state,
                          const plan::Format& format) {
  return format.read(state.config, folder / checkpoint::kConfigFile);
}

std::vector<std::pair<int64_t, fs::path>> CheckpointsIn(const fs::path& directory) {
  if (!Exists(directory) || !fs::is_directory(directory)) return {};
  const checkpoint::CheckpointStore store(directory);
  std::vector<std::pair<int64_t, fs::path>> all;
  for (const int64_t step : store.Steps()) all.emplace_back(step, store.FolderOf(step));
  return all.empty() ? checkpoint::T5xCheckpointsIn(directory) : all;
}

text::VocabularySpec OpenVocabulary(const std::string& location, const plan::Format& format) {
  std::error_code ignored;
  if (!MeansHubModel(location) && !fs::is_directory(location, ignored))
    return FetchSentencePiece(location);
  const fs::path path = Localized(location, false);
  if (IsHfFolder(path) && !HoldsOwnCheckpoints(path)) return ReadHfVocabulary(path);
  if (IsPeftFolder(path) || FindT5xCheckpoint(path, std::nullopt))
    return OpenModel({.location = location}, {format}).Vocabulary();
  const auto [folder, found] =
      checkpoint::OpenModelCheckpoint(path, std::nullopt, checkpoint::Contents::kNoTensors);
  return SettingsIn(folder, found.state, format).vocabulary.Spec(found.state.vocabulary);
}

}  // namespace pentad::interchange
