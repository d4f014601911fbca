#include "jobs/loaded_model.h"

#include "backends/cpu/cpu_backend.h"
#include "base/log.h"
#include "interchange/adapters.h"
#include "interchange/decoding_shapes.h"
#include "interchange/fingerprints.h"
#include "jobs/devices.h"
#include "jobs/t5x_restore.h"

namespace pentad::jobs {
namespace {

plan::Settings ForUse(plan::Settings stored, const plan::Plan& plan,
                      const LoadedModel::Options& options) {
  if (options.adjust) options.adjust(stored);
  if (options.job != kScoring) stored.data.objective.clear();
  stored.Take({}, [](const Field& field) {
    return field.group == "PairData" && field.name != "tfds_data_dir" &&
           (field.role == About::kOfData || field.role == About::kLocation);
  });
  stored.vocabulary.file.clear();
  plan::Settings settings = plan.over(stored);
  for (auto& [name, origin] : settings.origins) {
    if (options.leaves_search_open && name.starts_with("Decoding.") &&
        name != "Decoding.least_room")
      origin.kind = plan::Origin::kStored;
  }
  settings.RequireEffects(options.job);
  if (!settings.t5x) settings.RefuseChangesToModel(stored);
  if (!settings.t5x) settings.run.batch_counts_rows = false;
  settings.SettleLimits();
  return settings;
}

}  // namespace

std::vector<std::string> ModelsNamedBy(const plan::Settings& asked) {
  if (!asked.model.location.empty()) return {asked.model.location};
  if (!asked.t5x) throw InputError("--model is required, unless gin files describe a T5X job");
  std::vector<std::string> found = CheckpointsToRestore(asked.t5x->restore);
  if (found.empty()) throw InputError("RestoreCheckpointConfig.path holds no checkpoints");
  return found;
}

LoadedModel::LoadedModel(const plan::Plan& plan, const Options& options)
    : quantizes_weights(!plan.asked.machine.quantize.empty()),
      choice_(plan.asked.model),
      format_(plan.format),
      is_t5x_job_(plan.asked.t5x),
      with_fingerprint_(options.with_fingerprint) {
  RefuseFlagsOfOtherBackends(plan.asked.machine);
  interchange::OpenedModel opened = Open(ModelsNamedBy(plan.asked)[0]);
  settings = ForUse(opened.settings, plan, options);
  if (is_t5x_job_) FitToT5xJob(opened, settings, format_);
  if (settings.machine.backend == "cpu" && cpu::HasQuantized(opened.stored_weights))
    settings.machine.quantize = "int8";
  backend = MakeBackend(settings);
  vocabulary_spec = settings.vocabulary.Spec(opened.checkpoint.state.vocabulary);
  vocabulary = text::MakeVocabulary(vocabulary_spec, "the vocabulary of " + opened.Name());
  if (!options.leaves_search_open) vocabulary->RequireLanguages();
  model = settings.Model(vocabulary->size()).Make();

  TensorMap factors;
  nn::Adapters adapters{{}, true};
  for (const std::string& location : options.adapters) {
    const interchange::OpenedAdapter adapter =
        interchange::OpenAdapter(location, {.any_base = choice_.any_base}, opened, format_);
    const models::TrainedAdapter& trained = adapter.trained;
    adapters.Add(trained.layers, trained.new_tokens);
    for (const auto& [name, factor] : trained.factors)
      factors[nn::NameUnder(adapters.all.size(), name)] = factor;
    adapter_settings.push_back(ForUse(adapter.settings.value_or(opened.settings), plan, options));
    text::VocabularySpec own = adapter.vocabulary;
    // An adapter that was trained for its own languages keeps them.
    if (own.languages == opened.settings.vocabulary.languages)
      own.languages = vocabulary_spec.languages;
    adapter_vocabularies.push_back(text::MakeVocabulary(own, "the vocabulary of " + location));
  }
  if (!options.adapters.empty()) model = models::WithAdapters(std::move(model), adapters);
  SetWeightsFrom(opened, std::move(factors));
}

void LoadedModel::Reload(const std::string& location) {
  interchange::OpenedModel opened = Open(location);
  FitToT5xJob(opened, settings, format_);
  SetWeightsFrom(opened, {});
}

interchange::OpenedModel LoadedModel::Open(const std::string& location) const {
  plan::ModelChoice choice = choice_;
  choice.location = location;
  if (is_t5x_job_) LogInfo("Reading {}", location);
  return interchange::OpenModel(
      choice, {.format = format_, .has_vocabulary = is_t5x_job_ && choice.vocabulary.empty()});
}

void LoadedModel::SetWeightsFrom(const interchange::OpenedModel& opened, TensorMap others) {
  step = opened.checkpoint.state.step;
  origins = opened.origins;
  if (with_fingerprint_) fingerprint = interchange::FingerprintOf(opened.stored_weights);
  NamedTypes types = nn::TypesOf(models::ParametersOf(*model));
  LazyTensors rest = opened.checkpoint.weights;
  const cpu::PackedShapes shapes =
      interchange::DecodingShapesOf(*model, !settings.machine.quantize.empty());
  for (const std::string& name : SetPackedWeights(*backend, shapes, opened.stored_weights)) {
    types.erase(name);
    rest.specs.erase(name);
  }
  others.merge(rest.FetchAll(interchange::ConvertingThreads()));
  SetWeights(*backend, types, others);
}

}  // namespace pentad::jobs
