#include "jobs/starting_point.h"

#include <fmt/ranges.h>

#include "base/log.h"
#include "interchange/adapters.h"
#include "interchange/fingerprints.h"
#include "jobs/t5x_restore.h"
#include "optim/adafactor.h"
#include "remote/url.h"

namespace pentad::jobs {
namespace {

using plan::Settings;

// Makes the choices that tell which of the other settings count, and checks those.
void SettleChoices(Settings& settings) {
  plan::Run& run = settings.run;
  run.architecture = settings.architecture().family->name;
  if (run.optimizer.empty()) {
    const std::string usual = settings.architecture().family->optimizer;
    // A rate that names no optimiser was tuned for AdamW, as nearly all are.
    const bool has_rate = settings.schedule.peak || !settings.schedule.factors.empty();
    const bool asks_for_adam = usual == "muon" && !settings.HasSettingsOf("MuonOptimizer") &&
                               (has_rate || settings.HasSettingsOf("AdamOptimizer"));
    run.optimizer = settings.fine_tunes() || asks_for_adam ? "adam" : usual;
  }
  settings.RequireEffects(kTraining);
  if (settings.t5x) return;
  if (run.steps == 0) settings.Refuse(&run.steps, "it must be at least 1.");
  const data::LengthLimits& limits = settings.data.limits;
  if (limits.target < 2) settings.Refuse(&limits.target, "it must be at least 2.");
  if (limits.source < 2 && settings.IsGiven(&limits.source))
    settings.Refuse(&limits.source, "it must be at least 2.");
}

Settings InheritedFrom(const Settings& model) {
  Settings inherited;
  inherited.Take(model, [](const Field& field) {
    return field.is_of_weights() || field.role == About::kInherited;
  });
  inherited.run.architecture = model.architecture().family->name;
  return inherited;
}

// A task or an objective makes its inputs in its own way.
void SettlePrompt(Settings& settings) {
  plan::Data& data = settings.data;
  const bool has_own = !data.task.empty() || !data.objective.empty();
  if (!settings.IsGiven(&data.input_template) && !data.input_template.empty()) {
    if (has_own)
      return settings.Take({}, [](const Field& field) {
        return field.name == "template" || field.name == "label_names";
      });
    LogInfo("The template {} comes with the initial model. --template '' drops it.",
            Spelled(data.input_template));
  }
  if (settings.IsGiven(&data.label_names) || data.label_names.empty()) return;
  if (has_own) return data.label_names.clear();
  LogInfo("The labels {} come with the initial model. --labels '' drops them.",
          Spelled(data.label_names));
}

void AddNewFactors(StartingPoint& start) {
  Settings& settings = start.settings;
  // SettleVocabulary adds the rows of new tokens.
  if (settings.lora.new_tokens > 0) settings.Refuse(&settings.lora.new_tokens, "a run sets that.");
  // Steps that are relative to a factor's size would never move one that starts at zero.
  if (auto* adafactor = dynamic_cast<optim::AdafactorChoice*>(&settings.optimizer())) {
    bool& is_relative = adafactor->options.multiply_by_parameter_scale;
    is_relative &= settings.IsGiven(&is_relative);
  }
  start.state.optimizer.clear();
  for (const auto& [name, parameter] :
       models::ParametersOf(*settings.Model(start.state.vocabulary).Make())) {
    if (!parameter.is_base)
      start.state.weights[name] =
          parameter.initializer.Draw(parameter.type, settings.run.seed, name);
  }
}

std::string InitialModelOf(const Settings& asked) {
  if (asked.fine_tunes() || !asked.t5x) return asked.run.init;
  const std::vector<std::string> found =
      CheckpointsToRestore(asked.t5x->restore, asked.run.model_dir);
  if (found.size() > 1)
    throw InputError("training starts from one checkpoint, but RestoreCheckpointConfig names {}",
                     found.size());
  return found.empty() ? "" : found[0];
}

// As they would be read back, so that paths are absolute and URLs have no secrets.
Settings AsStored(const Settings& settings, const plan::Format& format) {
  return format.read(format.write(settings), "the settings");
}

void LogChanges(const Settings& now, const Settings& stored, const plan::Format& format) {
  if (remote::WithoutSecrets(now.run.init) != remote::WithoutSecrets(stored.run.init)) {
    now.Refuse(
        &now.run.init,
        fmt::format(
            "the run in this directory started from {}. Leave it out to resume, or use a new --model-dir.",
            stored.fine_tunes() ? Spelled(stored.run.init) : "None"));
  }
  // A T5X job of an earlier release stored only its model.
  if (!stored.run.batch_size) return;
  AsStored(now, format).Compare(stored, [](const Field& own, const Field& before) {
    // Where files are is not a setting of the run: the data's fingerprint is checked instead.
    if (own.role != About::kLocation && own.idle == nullptr && own.get() != before.get())
      LogInfo("{} changes from {} to {}.", own.name, Spelled(before.get()), Spelled(own.get()));
  });
}

void RefuseAnotherVocabulary(const StartingPoint& start, const plan::Format& format) {
  const std::string& file = start.settings.vocabulary.file;
  if (file.empty() || start.settings.OriginOf(&file)->kind == plan::Origin::kStored) return;
  const plan::Vocabulary& vocabulary = start.settings.vocabulary;
  if (!text::SameVocabulary(vocabulary.Spec(interchange::OpenVocabulary(file, format).model),
                            vocabulary.Spec(start.state.vocabulary)))
    start.settings.Refuse(
        &file, "the model in this directory has another vocabulary. Use a new --model-dir.");
}

}  // namespace

StartingPoint StartAfresh(const plan::Plan& plan) {
  const Settings& asked = plan.asked;
  const std::string location = InitialModelOf(asked);
  if (location.empty()) {
    StartingPoint start{plan.over({})};
    Settings& settings = start.settings;
    if (settings.lora.rank)
      settings.Refuse(&settings.lora.rank, "an adapter needs a model to adapt. Give --init MODEL.");
    if (settings.run.architecture.empty() && settings.has_objective())
      settings.run.architecture = "t5";
    SettleChoices(settings);
    return start;
  }
  // T5X goes on with the checkpoint's step and its optimiser, and --init does not.
  const bool restores = !asked.fine_tunes();
  if (restores) LogInfo("Reading {}", location);
  interchange::OpenedModel opened = interchange::OpenModel(
      {.location = location, .vocabulary = asked.t5x ? "" : asked.vocabulary.file},
      {.format = plan.format, .with_optimizer = restores, .has_vocabulary = asked.t5x.has_value()});
  StartingPoint start{plan.over(InheritedFrom(opened.settings))};
  Settings& settings = start.settings;
  SettleChoices(settings);
  SettlePrompt(settings);
  if (settings.t5x) FitToT5xJob(opened, settings, plan.format);
  if (settings.lora.rank && settings.t5x && settings.t5x->restore.is_partial())
    settings.Refuse(&settings.lora.rank,
                    "an adapter needs the whole of its base, and the job restores only a part.");
  if (settings.lora.rank) interchange::RecordBase(settings, location, opened);
  start.state = opened.checkpoint.Fetched(interchange::ConvertingThreads());
  start.state.progress = {};
  if (!restores) start.state.step = 0;
  if (settings.lora.rank) AddNewFactors(start);
  return start;
}

StartingPoint StartFrom(checkpoint::Checkpoint saved, const std::filesystem::path& folder,
                        const plan::Plan& plan) {
  if (saved.progress.data_fingerprint.empty() && !plan.asked.t5x) {
    throw InputError(
        "the model in {0} was not trained by this command. To train it further, give --init {0} and a new --model-dir.",
        folder.parent_path().string());
  }
  const Settings stored = interchange::SettingsIn(folder, saved, plan.format);
  StartingPoint start{.settings = plan.over(stored), .state = std::move(saved), .stored = stored};
  Settings& settings = start.settings;
  settings.RefuseChangesToModel(stored);
  SettleChoices(settings);
  RefuseAnotherVocabulary(start, plan.format);
  if (settings.lora.rank) {
    const interchange::OpenedModel base =
        interchange::OpenRecordedBase(settings, start.state.vocabulary, plan.format);
    // An earlier release hashed only a part of it.
    settings.lora.base_fingerprint =
        interchange::BaseFingerprintOf(base.checkpoint.weights, base.Spec());
    start.state.weights.merge(base.checkpoint.weights.FetchAll(interchange::ConvertingThreads()));
    if (auto* adafactor = dynamic_cast<optim::AdafactorChoice*>(&settings.optimizer());
        adafactor != nullptr && settings.t5x)
      settings.Take(stored, [&](const Field& field) {
        return field.name == "multiply_by_parameter_scale" &&
               !settings.IsGiven(&adafactor->options.multiply_by_parameter_scale);
      });
  }
  LogChanges(settings, stored, plan.format);
  return start;
}

void RefuseChangedData(const StartingPoint& start, const plan::Format& format) {
  const Settings now = AsStored(start.settings, format);
  std::vector<std::string> changes;
  now.Compare(start.stored.value_or(now), [&](const Field& own, const Field& before) {
    if (own.group == "PairData" && own.get() != before.get())
      changes.push_back(fmt::format("{} was {} and is now {}", own.name, Spelled(before.get()),
                                    Spelled(own.get())));
  });
  if (changes.empty()) {
    changes.push_back(fmt::format(
        "the contents of {} have changed, or an earlier release read them otherwise",
        now.data.task.empty() ? Spelled(now.data.train_files) : "the task " + now.data.task));
  }
  throw InputError(
      "these training examples are not those that the model in {0} was trained on: {1}. To go on with them, give --init {0} and a new --model-dir.",
      start.settings.run.model_dir, fmt::join(changes, "; "));
}

}  // namespace pentad::jobs
