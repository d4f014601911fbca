#include "interchange/adapters.h"

#include <unistd.h>

#include "base/error.h"
#include "checkpoint/checkpoint_store.h"
#include "interchange/fingerprints.h"
#include "interchange/hf_model.h"
#include "interchange/peft.h"
#include "models/token_rows.h"

namespace pentad::interchange {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void RefuseWholeModel(const std::string& location) {
  throw InputError("{} is a whole model, not an adapter. Training with --lora makes one.",
                   location);
}

bool IsPeftAdapter(const fs::path& folder) {
  return IsPeftFolder(folder) && !HoldsOwnCheckpoints(folder);
}

bool IsRemote(const std::string& location) { return location.find("://") != std::string::npos; }

OpenedModel OpenBaseAt(const std::string& location, OpenOptions options) {
  options.is_base = true;
  // An adapter may come from anyone, and must not make us call an address of its choice.
  if (IsRemote(location)) {
    throw InputError(
        "the adapter's base is the URL {}. If you trust that, give it as the model and the adapter "
        "as --adapter.",
        location);
  }
  // An adapter's base may be an adapter, but they must not go round in a circle.
  constexpr int kMostNested = 16;
  thread_local int depth = 0;
  if (depth == kMostNested) throw InputError("{} is its own base", location);
  const std::unique_ptr<int, void (*)(int*)> leave(&++depth, [](int* count) { --*count; });
  try {
    return OpenModel({.location = location}, options);
  } catch (const InputError& error) {
    if (depth > 1) throw;
    throw InputError(
        "cannot open the adapter's base, {}: {}\nIf it has moved, give it as the model and the "
        "adapter as --adapter. To resume training, give --gin.LoraAdapter.base.",
        location, error.what());
  }
}

// Whether the adapter's vocabulary is the base's, followed by just the tokens that it has rows for.
bool ExtendsVocabulary(const OpenedAdapter& adapter, const text::VocabularySpec& base) {
  text::VocabularySpec own = adapter.vocabulary;
  own.added_tokens.resize(own.added_tokens.size() - adapter.trained.new_tokens.count);
  own.rules = base.rules;
  own.languages = {};
  return text::SameVocabulary(own, base);
}

OpenedAdapter ReadAdapter(const std::string& location, std::optional<int64_t> step,
                          const OpenedModel& base, const plan::Format& format) {
  if (IsPeftAdapter(location)) {
    if (step) throw InputError("{} has no checkpoint of step {}", location, *step);
    return ReadPeftAdapter(location, base);
  }
  if (IsHfFolder(location) && !HoldsOwnCheckpoints(location)) RefuseWholeModel(location);
  const auto [folder, found] =
      checkpoint::OpenModelCheckpoint(location, step, checkpoint::Contents::kNoOptimizer);
  const plan::Settings settings = SettingsIn(folder, found.state, format);
  const std::optional<models::LoraOptions> lora = settings.Model(found.state.vocabulary).lora;
  if (!lora) RefuseWholeModel(location);
  OpenedAdapter opened{.trained = {models::AdapterFor(*base.Spec().Make(), *lora),
                                   found.weights.FetchAll(), lora->new_tokens},
                       .origin = folder,
                       .settings = settings,
                       .step = found.state.step,
                       .base_fingerprint = settings.lora.base_fingerprint,
                       .vocabulary = settings.vocabulary.Spec(found.state.vocabulary)};
  const bool has_rows = lora->new_tokens.count > 0;
  if (!ExtendsVocabulary(opened, base.Vocabulary())) {
    if (has_rows || found.state.vocabulary != base.checkpoint.state.vocabulary)
      throw InputError("{} was trained on a model with another vocabulary", location);
    // The base has gained tokens since.
    opened.vocabulary = base.Vocabulary();
  }
  const TensorSpecs& frozen = base.checkpoint.weights.specs;
  models::RequireFit(opened.trained, frozen);
  const auto tables = std::ranges::count_if(
      frozen, [&](const auto& one) { return has_rows && models::IsTokenTable(one.first); });
  if (opened.trained.factors.size() != 2 * (opened.trained.layers.size() + tables))
    throw InputError("{} was made for a model with more layers", location);
  return opened;
}

// A model that was merged before models listed their adapters names the base that it came from.
bool HoldsAnAdapterOfItsBase(const OpenedModel& base, const OpenedAdapter& adapter) {
  const plan::Lora& own = base.settings.lora;
  return own.merged.empty() && !own.base.empty() && adapter.settings &&
         own.base == adapter.settings->lora.base;
}

void KeepBase(const std::string& base) {
  if (checkpoint::IsCheckpointFolder(base) && access(base.c_str(), W_OK) == 0)
    checkpoint::KeepCheckpoint(base, "An adapter was trained on this checkpoint.");
}

}  // namespace

OpenedAdapter OpenAdapter(const std::string& location, const plan::ModelChoice& choice,
                          const OpenedModel& base, const plan::Format& format) {
  OpenedAdapter opened = ReadAdapter(Localized(location, true), choice.step, base, format);
  if (std::ranges::count(base.settings.lora.merged, FingerprintOf(opened.trained)) > 0) {
    throw InputError("the adapter {} is merged into {} already. Use that model by itself.",
                     location, base.Name());
  }
  if (!choice.any_base && !opened.base_fingerprint.empty() &&
      (HoldsAnAdapterOfItsBase(base, opened) ||
       !FitsBaseFingerprint(base, opened.base_fingerprint))) {
    throw InputError(
        "the adapter {} was trained on other weights than those of {}. Give its own base as the "
        "model, or --any-base to use the two together anyway.",
        location, base.Name());
  }
  return opened;
}

OpenedModel Merge(OpenedModel base, const OpenedAdapter& adapter) {
  checkpoint::LazyCheckpoint& merged = base.checkpoint;
  base.stored_weights = merged.weights = models::Merged(merged.weights, adapter.trained);
  base.origins.push_back(adapter.origin);
  base.settings.lora.merged.push_back(FingerprintOf(adapter.trained));
  merged.optimizer = {};
  merged.state.step = adapter.step;
  merged.state.progress = {};
  if (const nn::NewTokens& tokens = adapter.trained.new_tokens; tokens.count > 0) {
    const int64_t table_size = std::max(base.Spec().shape().vocab_size, tokens.end());
    base.settings.architecture().shape().vocab_size = table_size;
  }
  base.settings.vocabulary.Describe(adapter.vocabulary);
  if (!adapter.settings) return base;
  // The base may not be the one that the adapter was trained on, and its own settings hold.
  plan::Settings settings = *adapter.settings;
  settings.Take(base.settings, &Field::is_of_weights);
  settings.lora.rank.reset();
  settings.lora.new_tokens = 0;
  settings.lora.merged = base.settings.lora.merged;
  base.settings = std::move(settings);
  return base;
}

void RecordBase(plan::Settings& settings, const std::string& location, const OpenedModel& base) {
  plan::Lora& lora = settings.lora;
  lora.base = location;
  if (std::error_code absent; fs::exists(location, absent) || IsRemote(location)) {
    // A directory stands for its best checkpoint, which more training would change.
    lora.base = fs::absolute(IsPeftFolder(location) ? location : base.Name());
    KeepBase(lora.base);
  }
  lora.base_fingerprint =
      BaseFingerprintOf(base.checkpoint.weights, settings.Model(base.checkpoint.state.vocabulary));
}

OpenedModel OpenRecordedBase(const plan::Settings& settings, const std::string& vocabulary,
                             const plan::Format& format, bool any_base) {
  const std::string& location = settings.lora.base;
  if (location.empty())
    settings.Refuse(&settings.lora.base, "it must say where the adapter's base is.");
  OpenedModel base = OpenBaseAt(location, {.format = format, .has_vocabulary = true});
  if (!any_base && !FitsBaseFingerprint(base, settings.lora.base_fingerprint)) {
    throw InputError(
        "{} is no longer the model that the adapter was trained on. Give that model, with the "
        "adapter as --adapter; to resume training, give --gin.LoraAdapter.base.",
        location);
  }
  // An adapter of an earlier release has not marked it.
  KeepBase(location);
  if (!base.has_settings) {
    base.settings.Take(settings, &Field::is_of_weights);
    plan::Texts& added = base.settings.vocabulary.added_tokens;
    added.resize(std::max<int64_t>(0, std::ssize(added) - settings.lora.new_tokens));
    base.checkpoint.state.vocabulary = vocabulary;
  }
  return base;
}

AdapterOnBase OpenWithBase(const std::string& name, const plan::ModelChoice& choice,
                           const plan::Format& format) {
  const std::string location = Localized(name, true);
  OpenedModel base;
  std::string base_location;
  if (IsPeftAdapter(location)) {
    base_location = PeftBaseOf(location);
    if (base_location.empty())
      throw InputError("{0} names no base. Give that as the model, with --adapter {0}.", location);
    base = OpenBaseAt(base_location, {format});
  } else {
    const auto [folder, found] =
        checkpoint::OpenModelCheckpoint(location, choice.step, checkpoint::Contents::kNoTensors);
    const plan::Settings settings = SettingsIn(folder, found.state, format);
    if (!settings.lora.rank) RefuseWholeModel(location);
    base = OpenRecordedBase(settings, found.state.vocabulary, format, choice.any_base);
    base_location = settings.lora.base;
  }
  return {OpenAdapter(location, choice, base, format), base, base_location};
}

}  // namespace pentad::interchange
