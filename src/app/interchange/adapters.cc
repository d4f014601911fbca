#include "app/interchange/adapters.h"

#include "app/config/configurables.h"
#include "app/config/model_settings.h"
#include "app/config/values.h"
#include "app/config/vocabulary_settings.h"
#include "app/interchange/hf_model.h"
#include "app/interchange/peft.h"
#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "checkpoint/checkpoint_store.h"

namespace pentad::app {
namespace {

namespace fs = std::filesystem;

// Any training in full changes the norms' scales. They are small, and int8 leaves them as they are.
std::string BaseFingerprint(const LazyTensors& weights) {
  uint64_t hash = HashText("");
  for (const auto& [name, spec] : weights.specs) {
    if (spec.shape.size() != 1) continue;
    const Tensor vector = weights.Fetch(name);
    hash = HashText({reinterpret_cast<const char*>(vector.bytes().data()), vector.bytes().size()},
                    hash);
  }
  return fmt::format("{:016x}", hash);
}

bool IsBaseOf(const gin::Config& config, const LazyModel& base) {
  return config.ArgumentsOf(kLora).Get<std::optional<std::string>>("base_fingerprint") ==
         BaseFingerprint(base.checkpoint.weights);
}

std::optional<std::string> RecordedBase(const gin::Config& config) {
  return config.ArgumentsOf(kLora).Get<std::optional<std::string>>("base");
}

[[noreturn]] void RefuseWholeModel(const std::string& location) {
  throw InputError("{} is a whole model, not an adapter. Training with --lora makes one.",
                   location);
}

bool IsRemote(const std::string& location) { return location.find("://") != std::string::npos; }

LazyModel OpenBaseAt(const std::string& location, const OpenOptions& options) {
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
    return OpenLazyModel(location, options);
  } catch (const InputError& error) {
    if (depth > 1) throw;
    throw InputError(
        "cannot open the adapter's base, {}: {}\nIf it has moved, give it as the model and the "
        "adapter as --adapter. To resume training, give --gin.LoraAdapter.base.",
        location, error.what());
  }
}

}  // namespace

OpenedAdapter OpenAdapter(const std::string& location, std::optional<int64_t> step,
                          const LazyModel& base) {
  const ModelSpec spec = SpecOf(base);
  if (IsPeftFolder(location)) {
    if (step) throw InputError("{} has no checkpoint of step {}", location, *step);
    if (spec.t5() == nullptr) throw InputError("{} is PEFT's, and so needs a T5", location);
    return {ReadPeftAdapter(location, *spec.t5()), location, std::nullopt};
  }
  if (IsHfFolder(location)) RefuseWholeModel(location);
  const auto [folder, found] =
      checkpoint::OpenModelCheckpoint(location, step, checkpoint::Contents::kNoOptimizer);
  const StoredConfig stored = StoredIn(folder, found.state.config);
  const gin::Config config = LoadConfig({}, stored);
  const std::optional<models::LoraOptions> lora = ReadLora(config);
  if (!lora) RefuseWholeModel(location);
  if (found.state.vocabulary != base.checkpoint.state.vocabulary)
    throw InputError("{} was trained on a model with another vocabulary", location);
  OpenedAdapter opened{{models::AdapterFor(*spec.MakeBase(), *lora), found.weights.FetchAll()},
                       folder.string(),
                       stored,
                       found.state.step};
  models::RequireFit(opened.trained, base.checkpoint.weights.specs);
  if (opened.trained.factors.size() != 2 * opened.trained.layers.size())
    throw InputError("{} was made for a model with more layers", location);
  if (!IsBaseOf(config, base))
    LogWarning("{} was trained on other weights than this model's, and may not suit it", location);
  // The fingerprint cannot tell, since merging leaves the norms as they are.
  if (const auto under = RecordedBase(LoadConfig({}, base.stored)); under == RecordedBase(config))
    LogWarning("{} was trained on {}, but this model has an adapter merged into that already",
               location, under.value_or("its base"));
  return opened;
}

LazyModel Merge(LazyModel base, const OpenedAdapter& adapter) {
  checkpoint::LazyCheckpoint& merged = base.checkpoint;
  base.stored_weights = merged.weights = models::Merged(merged.weights, adapter.trained);
  base.origins.push_back(adapter.origin);
  merged.optimizer = {};
  merged.state.step = adapter.step;
  merged.state.progress = {};
  if (adapter.stored) {
    // The base may not be the one that the adapter was trained on, and its own settings hold.
    base.stored = {fmt::format("{}\n{}{}.rank = None\n", adapter.stored->text,
                               SettingsOfWeights(LoadConfig({}, base.stored)), kLora),
                   adapter.stored->source};
    merged.state.config = base.stored.text;
  }
  return base;
}

void RecordBase(gin::Config& config, const std::string& location, const OpenedModel& base) {
  std::string recorded = location;
  if (std::error_code absent; fs::exists(location, absent) || IsRemote(location)) {
    // A directory stands for its best checkpoint, which more training would change.
    fs::path folder = base.stored.source;
    if (folder.stem() == "config") folder = folder.parent_path();
    recorded = fs::absolute(IsPeftFolder(location) ? fs::path(location) : folder).string();
  }
  Bind(config, kLora, "base", gin::Quote(recorded));
  Bind(config, kLora, "base_fingerprint",
       gin::Quote(BaseFingerprint(Lazy(base.checkpoint.weights))));
}

LazyModel OpenRecordedBase(const gin::Config& config, const std::string& vocabulary) {
  const auto location = config.ArgumentsOf(kLora).Get<std::string>("base");
  const ModelSpec spec = ReadModelSpec(
      config, text::MakeVocabulary(ReadVocabularySpec(config, vocabulary), location)->size());
  LazyModel base = OpenBaseAt(location, {.known = spec.t5()});
  if (!IsBaseOf(config, base)) {
    throw InputError(
        "{} is no longer the model that the adapter was trained on. To use the two together "
        "anyway, give it as the model and the adapter as --adapter.",
        location);
  }
  if (base.stored.text.empty()) {
    // A T5X checkpoint has neither settings nor a vocabulary.
    base.stored.text = config.ToText();
    base.checkpoint.state.vocabulary = vocabulary;
  }
  return base;
}

AdapterOnBase OpenWithBase(const std::string& location, std::optional<int64_t> step) {
  LazyModel base;
  std::string base_location;
  if (IsPeftFolder(location)) {
    base_location = PeftBaseOf(location);
    if (base_location.empty())
      throw InputError("{0} names no base. Give that as the model, with --adapter {0}.", location);
    base = OpenBaseAt(base_location, {});
  } else {
    const auto [folder, found] =
        checkpoint::OpenModelCheckpoint(location, step, checkpoint::Contents::kNoTensors);
    const gin::Config config = LoadConfig({}, StoredIn(folder, found.state.config));
    if (!ReadLora(config)) RefuseWholeModel(location);
    base = OpenRecordedBase(config, found.state.vocabulary);
    base_location = config.ArgumentsOf(kLora).Get<std::string>("base");
  }
  return {OpenAdapter(location, step, base), base, base_location};
}

}  // namespace pentad::app
