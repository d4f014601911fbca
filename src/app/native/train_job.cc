#include "app/native/train_job.h"

#include "app/config/configurables.h"
#include "app/config/settings.h"
#include "app/config/vocabulary_settings.h"
#include "app/directory_lock.h"
#include "app/interchange/model_source.h"
#include "app/json_line.h"
#include "app/native/resume.h"
#include "app/native/starting_point.h"
#include "app/native/validation.h"
#include "app/run_report.h"
#include "base/log.h"
#include "base/system.h"
#include "base/units.h"
#include "data/prefetcher.h"
#include "kernels/machine.h"

namespace pentad::app {
namespace {

namespace fs = std::filesystem;

fs::path ModelDirectoryOf(const gin::Config& config) {
  const auto directory = config.ArgumentsOf(kRun).Get<std::optional<std::string>>("model_dir");
  if (!directory || directory->empty()) {
    throw InputError("the model needs a folder to go in. Give --model-dir DIR.");
  }
  if (checkpoint::IsCheckpointFolder(*directory)) {
    throw InputError("{} is one checkpoint. To resume, give the folder that holds it.", *directory);
  }
  return *directory;
}

// The rate that training can expect: about this share of the processor's peak.
double ExpectedGflops(const JobOptions& options) {
  constexpr double kShareOfPeak = 0.6;
  ThreadPool pool(options.threads);
  return kShareOfPeak * kernels::MeasurePeakGflops(pool, 0.1);
}

class TrainJob {
 public:
  explicit TrainJob(const JobOptions& options)
      : options_(options),
        start_time_(MonotonicSeconds()),
        config_(LoadConfig(options)),
        store_(ModelDirectoryOf(config_)),
        backend_(MakeBackend(options)),
        lock_(LockDirectoryIfUsed(store_.directory())),
        resuming_(store_.Latest()) {}

  train::Outcome Run() {
    resuming_ ? PrepareToResume() : PrepareToStart();
    ModelDirectoryOf(config_);
    const bool fine_tuning = !config_.ArgumentsOf(kRun)["init"].IsNone();
    vocabulary_ =
        text::MakeVocabulary(ReadVocabularySpec(config_, state_.vocabulary), "the vocabulary");
    const CorpusSummary summary = corpus_->Summarize(*vocabulary_, ReadLengthLimits(config_));
    const bool chose_size =
        ChooseRecipe(config_, summary, ReadTimeLimit(config_) ? ExpectedGflops(options_) : 0);

    const ModelSpec spec = ReadModelSpec(config_, vocabulary_->size());
    const auto model = spec.Make();
    const auto optimizer = ReadOptimizer(config_);
    train::Trainer trainer(*model, *optimizer, *backend_, ReadTrainerOptions(config_));
    train::LoopOptions loop = ReadLoopOptions(config_, summary.examples);
    data::StreamOptions stream = ReadStreamOptions(config_);
    stream.packing.layout = eval::LayoutFor(*model);
    const optim::Schedule schedule = ReadSchedule(config_);
    const decode::GeneratorOptions decoding = ReadGeneratorOptions(config_);
    eval::EvalSet valid = corpus_->Validation(*vocabulary_, stream);
    const int64_t valid_examples = std::ssize(valid.examples);
    if (valid_examples == 0) RefuseSettingsThatNeedValidation();
    if (valid_examples > 0) loop.best_by = ReadBestBy(config_, valid);
    ForgetBestIfIncomparable(valid, loop.best_by);
    WarnOfUnusedSettings(config_, stored_);
    if (const auto over = AlreadyOver(loop, summary.examples)) return *over;

    LogInfo("Data: {} examples to train on, {} to validate on, {} pieces.",
            WithCommas(summary.examples), WithCommas(valid_examples),
            WithCommas(summary.vocab_size));
    LogModel(spec, trainer.parameters(), chose_size);
    LogSchedule(loop.limits, stream.batch_size, schedule);
    std::optional<Validation> validation;
    std::function<train::Scalars(int64_t)> validate;
    if (valid_examples > 0) {
      const bool keeps_predictions =
          fine_tuning || !config_.ArgumentsOf(kData)["metrics"].Items().empty();
      validation.emplace(
          *model, *vocabulary_, *backend_, decoding, std::move(valid),
          keeps_predictions ? std::optional(store_.directory() / "predictions") : std::nullopt);
      validate = [&](int64_t step) { return validation->Run(step); };
    }
    data::Prefetcher batches(corpus_->TakeStream(vocabulary_, stream, state_.progress));
    TakeOverDirectory(trainer);
    if (fine_tuning && !resuming_ && validate) WriteBaseline(validate(0));
    const train::Outcome outcome = train::RunTrainingLoop(
        {trainer, batches, summary.examples,
         [&](int64_t step, double share) { return schedule.RateAt(step, share); }, validate, store_,
         start_time_},
        loop, state_);
    LogOutcome(outcome, state_, store_.directory());
    return outcome;
  }

 private:
  void PrepareToStart() {
    StartingPoint start = FindStartingPoint(options_);
    corpus_ = LoadCorpus(start.config);
    state_.progress.data_fingerprint = corpus_->Fingerprint();
    state_.vocabulary = SettleVocabulary(start, *corpus_);
    state_.weights = std::move(start.weights);
    stored_ = start.inherited;
    config_ = std::move(start.config);
  }

  void PrepareToResume() {
    state_ = store_.Resume();
    if (state_.progress.data_fingerprint.empty()) {
      throw InputError(
          "the model in {0} was not trained by this command. To train it further, give "
          "--init {0} and a new --model-dir.",
          store_.directory().string());
    }
    stored_ = {state_.config, (store_.FolderOf(state_.step) / "config.gin").string()};
    config_ = ResumedConfig(options_, stored_);
    RefuseAnotherVocabulary();
    corpus_ = LoadCorpus(config_);
    if (corpus_->Fingerprint() != state_.progress.data_fingerprint) {
      RefuseChangedData(config_, stored_, store_.directory());
    }
  }

  void RefuseAnotherVocabulary() const {
    const gin::Arguments settings = config_.ArgumentsOf(kVocabulary);
    const std::optional<std::string> location = VocabularyLocation(config_);
    if (!location || settings["file"].location().source == stored_.source) return;
    if (OpenVocabulary(*location).model != state_.vocabulary) {
      settings["file"].Fail(
          "the model in this directory has another vocabulary. Use a new --model-dir.");
    }
  }

  void ForgetBestIfIncomparable(const eval::EvalSet& valid, const std::string& best_by) {
    std::vector<data::TextPair> pairs;
    for (const tasks::TaskExample& example : valid.examples)
      pairs.push_back({example.text.inputs, example.text.target});
    checkpoint::Progress& progress = state_.progress;
    const bool same_data = std::exchange(progress.valid_fingerprint, data::Fingerprint(pairs)) ==
                           data::Fingerprint(pairs);
    if (!progress.best_step || (same_data && progress.best_metric == best_by)) return;
    LogWarning(
        "the validation has changed, so step {} no longer counts as the best and may be removed",
        *progress.best_step);
    progress.best_step.reset();
    progress.evals_since_best = 0;
  }

  void RefuseSettingsThatNeedValidation() const {
    for (const char* name : {"patience", "eval_every", "best_by"}) {
      const gin::Value value = config_.ArgumentsOf(kRun)[name];
      if (!value.IsNone()) value.Fail("that needs validation data. Give --valid FILE.");
    }
    LogWarning("there is no validation data, so the last checkpoint counts as the best");
  }

  std::optional<train::Outcome> AlreadyOver(const train::LoopOptions& loop,
                                            int64_t examples) const {
    const checkpoint::Progress& progress = state_.progress;
    if (!resuming_) return std::nullopt;
    const train::LoopOptions earlier = ReadLoopOptions(LoadConfig({}, stored_), examples);
    const bool out_of_patience =
        progress.finished && loop.patience && progress.evals_since_best >= *loop.patience;
    if (out_of_patience || loop.limits.ShareDone(state_.step, progress.elapsed_seconds) >= 1 ||
        (progress.finished && loop.limits == earlier.limits && loop.patience == earlier.patience)) {
      LogInfo("The run in {} is over, at step {}. A larger {} extends it.",
              store_.directory().string(), WithCommas(state_.step),
              out_of_patience ? "--patience" : "--steps, --epochs or --minutes");
      return train::Outcome{train::Outcome::kFinished};
    }
    if (loop.limits != earlier.limits) {
      LogInfo(
          "The model and the schedule stay as they were first chosen. For a much longer run, a new "
          "--model-dir gets ones that suit it.");
    }
    if (loop.stop_after && *loop.stop_after <= state_.step) {
      LogInfo("The run in {} is already at step {}. Leave out --stop-after to go on.",
              store_.directory().string(), WithCommas(state_.step));
      return train::Outcome{train::Outcome::kStoppedAsPlanned};
    }
    return std::nullopt;
  }

  void TakeOverDirectory(train::Trainer& trainer) {
    if (state_.weights.empty()) {
      trainer.Initialize();
    } else {
      trainer.Restore(std::exchange(state_.weights, {}), std::exchange(state_.optimizer, {}));
    }
    state_.config = ConfigToStore(config_);
    if (resuming_) {
      LogInfo("Resuming from step {}.", WithCommas(state_.step));
    } else {
      if (!lock_) lock_ = LockDirectory(store_.directory());
      if (store_.Latest())
        throw InputError("another run has just trained in {}", store_.directory().string());
      WriteFileAtomically(store_.directory() / "config.gin", state_.config);
    }
    store_.RemoveLeftovers();
  }

  void WriteBaseline(const train::Scalars& scores) const {
    JsonLine line;
    line.Integer("step", 0);
    for (const auto& [name, score] : scores) line.Number("valid_" + name, score);
    WriteFileAtomically(store_.directory() / "baseline.json", line.ToString() + '\n');
  }

  const JobOptions& options_;
  const double start_time_;
  gin::Config config_;
  checkpoint::CheckpointStore store_;
  std::unique_ptr<Backend> backend_;
  std::optional<File> lock_;
  const bool resuming_;
  StoredConfig stored_;
  checkpoint::Checkpoint state_;
  std::unique_ptr<Corpus> corpus_;
  std::shared_ptr<const text::Vocabulary> vocabulary_;
};

}  // namespace

train::Outcome Train(const JobOptions& options) { return TrainJob(options).Run(); }

}  // namespace pentad::app
