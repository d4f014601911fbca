#include "app/train_job.h"

#include "app/configurables.h"
#include "app/corpus.h"
#include "app/resume.h"
#include "app/run_report.h"
#include "app/settings.h"
#include "app/validation.h"
#include "base/error.h"
#include "base/files.h"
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

// Making the lock also shows that the directory can be written to.
File LockDirectory(const fs::path& directory) {
  MakeDirectories(directory);
  File lock = File::Append(directory / ".lock");
  if (!lock.TryLock()) {
    throw InputError("another run is training in {}. Stop it, or use another --model-dir.",
                     directory.string());
  }
  return lock;
}

// The rate that training can expect: about this share of the processor's peak.
double ExpectedGflops(const JobOptions& options) {
  constexpr double kShareOfPeak = 0.65;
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
        backend_(MakeBackend(options)) {}

  train::Outcome Run() {
    if (store_.Latest()) {
      PrepareToResume();
    } else {
      PrepareToStart();
    }
    const models::TransformerConfig model_config = ReadModelConfig(config_, vocabulary_->size());
    const auto model = models::MakeTransformer(model_config);
    const auto optimizer = optim::MakeAdam(ReadAdamOptions(config_));
    train::Trainer trainer(*model, *optimizer, *backend_, ReadTrainerOptions(config_));
    const int64_t examples = std::ssize(corpus_.train);
    const train::LoopOptions loop = ReadLoopOptions(config_, examples);
    const data::StreamOptions stream = ReadStreamOptions(config_);
    const optim::Schedule schedule = ReadSchedule(config_);
    const decode::GeneratorOptions decoding = ReadGeneratorOptions(config_);
    if (corpus_.valid.empty()) RefuseSettingsThatNeedValidation();
    WarnOfUnusedSettings(config_, stored_);
    if (const auto over = AlreadyOver(loop)) return *over;

    LogPlan({model_config, models::CountElements(trainer.parameters()), chose_size_, examples,
             std::ssize(corpus_.valid), stream.batch_size, schedule, loop.limits});
    std::optional<Validation> validation;
    std::function<train::Scalars(int64_t)> validate;
    if (!corpus_.valid.empty()) {
      validation.emplace(*model, *vocabulary_, *backend_, decoding, std::move(corpus_.valid));
      validate = [&](int64_t step) { return validation->Run(step); };
    }
    data::Prefetcher batches(std::make_unique<data::TrainingStream>(
        std::move(corpus_.train), vocabulary_, stream, state_.progress.examples_seen));
    TakeOverDirectory(trainer);
    const train::Outcome outcome = train::RunTrainingLoop(
        {trainer, batches, examples, schedule, validate, store_, start_time_}, loop, state_);
    LogOutcome(outcome, state_, store_.directory());
    return outcome;
  }

 private:
  void PrepareToStart() {
    corpus_ = LoadCorpus(config_);
    state_.progress.data_fingerprint = data::Fingerprint(corpus_.train);
    state_.vocabulary = ObtainVocabulary(config_, corpus_.train);
    const auto file = config_.ArgumentsOf(kVocabulary).Get<std::optional<std::string>>("file");
    vocabulary_ = text::LoadSentencePiece(state_.vocabulary, file.value_or("the vocabulary"));
    Choose();
  }

  void PrepareToResume() {
    lock_ = LockDirectory(store_.directory());
    const int64_t step = store_.Latest().value_or(0);
    state_ = store_.Load(step);
    stored_ = ConfigStoredIn(state_, store_.FolderOf(step));
    config_ = ResumedConfig(options_, stored_);
    ModelDirectoryOf(config_);
    RefuseAnotherVocabulary();
    corpus_ = LoadCorpus(config_);
    if (data::Fingerprint(corpus_.train) != state_.progress.data_fingerprint) {
      throw InputError(
          "these training pairs are not those that the model in {} was trained on: the files, the "
          "columns or the validation split differ. Use a new --model-dir for new data.",
          store_.directory().string());
    }
    vocabulary_ = text::LoadSentencePiece(state_.vocabulary, store_.FolderOf(step).string());
    Choose();
  }

  void Choose() {
    chose_size_ = ChooseRecipe(config_, Summarize(corpus_.train, *vocabulary_, config_),
                               ReadTimeLimit(config_) ? ExpectedGflops(options_) : 0);
  }

  void RefuseAnotherVocabulary() const {
    const gin::Arguments settings = config_.ArgumentsOf(kVocabulary);
    // ResumedConfig has compared these two with the stored ones.
    settings["size"];
    settings["algorithm"];
    const gin::Value file = settings["file"];
    if (file.IsNone() || file.location().source == stored_.source) return;
    if (ReadVocabularyBytes(file.As<std::string>()) != state_.vocabulary) {
      file.Fail("the model in this directory has another vocabulary. Use a new --model-dir.");
    }
  }

  void RefuseSettingsThatNeedValidation() const {
    LogWarning("there are no validation pairs, so the last checkpoint counts as the best");
    for (const char* name : {"patience", "eval_every"}) {
      const gin::Value value = config_.ArgumentsOf(kRun)[name];
      if (!value.IsNone()) value.Fail("that needs validation pairs. Give --valid FILE.");
    }
  }

  std::optional<train::Outcome> AlreadyOver(const train::LoopOptions& loop) const {
    const checkpoint::Progress& progress = state_.progress;
    if (state_.step == 0) return std::nullopt;
    const gin::Config before = LoadConfig({}, stored_);
    const train::LoopOptions earlier = ReadLoopOptions(before, std::ssize(corpus_.train));
    const bool out_of_patience =
        progress.finished && loop.patience && progress.evals_since_best >= *loop.patience;
    if (out_of_patience || loop.limits.ShareDone(state_.step, progress.elapsed_seconds) >= 1 ||
        (progress.finished && loop.limits == earlier.limits && loop.patience == earlier.patience)) {
      LogInfo("The run in {} is over, at step {}. A larger {} extends it.",
              store_.directory().string(), WithCommas(state_.step),
              out_of_patience ? "--patience" : "--steps, --epochs or --minutes");
      return train::Outcome{train::Outcome::kFinished};
    }
    if (loop.stop_after && *loop.stop_after <= state_.step) {
      LogInfo("The run in {} is already at step {}. Leave out --stop-after to go on.",
              store_.directory().string(), WithCommas(state_.step));
      return train::Outcome{train::Outcome::kStoppedAsPlanned};
    }
    return std::nullopt;
  }

  void TakeOverDirectory(train::Trainer& trainer) {
    if (state_.step > 0) {
      trainer.Restore(std::exchange(state_.weights, {}), std::exchange(state_.optimizer, {}));
      LogInfo("Resuming from step {}.", WithCommas(state_.step));
    } else {
      trainer.Initialize();
      lock_ = LockDirectory(store_.directory());
      if (store_.Latest()) {
        throw InputError("another run has just trained in {}", store_.directory().string());
      }
    }
    store_.RemoveLeftovers();
    state_.config = ConfigToStore(config_);
    if (state_.step == 0) WriteFileAtomically(store_.directory() / "config.gin", state_.config);
  }

  const JobOptions& options_;
  const double start_time_;
  gin::Config config_;
  checkpoint::CheckpointStore store_;
  std::unique_ptr<Backend> backend_;
  std::optional<File> lock_;
  StoredConfig stored_;
  checkpoint::Checkpoint state_;
  Corpus corpus_;
  std::shared_ptr<const text::Vocabulary> vocabulary_;
  bool chose_size_ = false;
};

}  // namespace

train::Outcome Train(const JobOptions& options) { return TrainJob(options).Run(); }

}  // namespace pentad::app
