#include "base/claims.h"
#include "base/log.h"
#include "base/random.h"
#include "base/system.h"
#include "base/wording.h"
#include "comm/world.h"
#include "data/prefetcher.h"
#include "jobs/check/preflight.h"
#include "jobs/json_line.h"
#include "jobs/plans.h"
#include "jobs/run_directory.h"
#include "jobs/run_report.h"
#include "jobs/t5x_restore.h"
#include "jobs/validation.h"

namespace pentad::jobs {
namespace {

class TrainJob {
 public:
  explicit TrainJob(const TrainPlan& plan)
      : plan_(plan), directory_(ModelDirectoryOf(plan.asked)), run_(Prepare()) {}

  train::Outcome Run() {
    const Placement placement = PlacementOf(settings_.machine, opened_, state_);
    FitTo(placement);
    const auto model = run_.workload.model.Make();
    train::Trainer trainer(*model, *run_.optimizer, *opened_.backend, run_.workload.trainer);
    Validation validation(run_);
    train::LoopOptions loop = LoopOptions(validation);
    ForgetBestIfIncomparable(validation);
    RequireRanksAgree();
    if (const auto over = AlreadyOver(loop)) return *over;

    LogRun(run_, validation.examples(), trainer.parameters());
    LogPlacement(run_.workload, placement, opened_);
    std::function<train::Scalars(int64_t)> validate;
    if (!validation.empty())
      validate = [&](int64_t step) { return validation.Run(*model, *opened_.backend, step); };
    run_.stream.threads = ThreadsFor(settings_.machine);
    std::tie(run_.stream.shard, run_.stream.shards) = train::StreamShardOf(*opened_.backend);
    data::Prefetcher batches(run_.corpus->Stream(
        run_.vocabulary, run_.stream, {state_.progress.examples_seen, state_.progress.data_state}));
    trainer.Begin(std::exchange(state_.weights, {}), std::exchange(state_.optimizer, {}));
    const bool has_baseline = validate && settings_.fine_tunes() && !run_.stored;
    if (has_baseline && loop.limits.seconds && !settings_.run.eval_examples) {
      settings_.run.eval_examples =
          validation.ShrinkTo(*loop.limits.seconds / 10, *model, *opened_.backend);
      state_.progress.valid_fingerprint = validation.Fingerprint();
    }
    TakeOverDirectory(*model, loop);
    if (has_baseline) {
      const train::Scalars scores = validate(0);
      WriteBaseline(scores);
      train::RecordValidation(state_.progress, 0, loop.best_by, scores);
    }
    if (!run_.stored && (settings_.t5x || state_.progress.best_step))
      train::SaveCheckpoint(trainer, state_, store_, loop.keep_checkpoints);
    if (!has_baseline && validate && settings_.t5x && settings_.t5x->evaluates_first)
      validate(state_.step);
    if (loop.limits.steps == state_.step) return Over("--steps");
    const train::Outcome outcome =
        train::RunTrainingLoop({.trainer = trainer,
                                .batches = batches,
                                .examples_per_epoch = run_.summary.examples,
                                .learning_rate = settings_.LearningRate(),
                                .validate = validate,
                                .store = store_,
                                .start_time = start_time_,
                                .vocabulary = run_.vocabulary.get(),
                                .observer = plan_.observer},
                               loop, state_);
    LogOutcome(outcome, state_, store_.directory());
    return outcome;
  }

 private:
  PreparedRun Prepare() {
    RefuseFlagsOfOtherBackends(plan_.asked.machine);
    const auto resume = [&] {
      checkpoint::Checkpoint saved = store_.Resume(comm::World());
      const std::filesystem::path folder = store_.FolderOf(saved.step);
      return StartFrom(std::move(saved), folder, plan_);
    };
    StartingPoint start = store_.Latest() ? resume() : StartAfresh(plan_);
    ChooseCpuPrecision(start.settings);
    const plan::Machine machine = start.settings.machine;
    opened_ = OpenBackend(start.settings);
    return {std::move(start), plan_.format, [&] { return ExpectedGflops(machine, opened_); }};
  }

  // Takes more micro-batches, or rematerialisation, where the user left them open and memory is
  // short.
  void FitTo(const Placement& placement) {
    run_.workload = Preflight(run_.workload, placement, run_.freedom);
    settings_.run.micro_batches = run_.stream.micro_batches =
        std::min(run_.workload.micro_batches, run_.stream.batch_size);
    settings_.run.rematerialize = run_.workload.model.rematerialize();
  }

  train::LoopOptions LoopOptions(const Validation& validation) const {
    using Cuts = train::LoopOptions::Cuts;
    const plan::Run& run = settings_.run;
    return {.limits = run_.Limits(),
            .stop_after = run.stop_after,
            .log_every = run.log_every,
            .eval_every = run.eval_every,
            .save_every = run.save_every,
            .save_seconds = run.save_minutes ? std::optional(*run.save_minutes * 60) : std::nullopt,
            .keep_checkpoints = run.keep_checkpoints,
            .patience = run.patience,
            .best_by = validation.best_by(),
            .save_at = settings_.t5x ? settings_.t5x->save_at : std::vector<int64_t>(),
            .cuts = settings_.t5x            ? Cuts::kExpected
                    : settings_.AllowsCuts() ? Cuts::kAllowed
                                             : Cuts::kRefused,
            .longest_text = settings_.LongestText(),
            .max_skipped_steps = run.max_skipped_steps};
  }

  void RequireRanksAgree() const {
    comm::Group& world = comm::World();
    comm::RequireSame(world, "their training data", state_.progress.data_fingerprint);
    comm::RequireSame(world, "their validation data", state_.progress.valid_fingerprint);
    comm::RequireSame(world, "their vocabulary", std::to_string(HashText(state_.vocabulary)));
  }

  void ForgetBestIfIncomparable(const Validation& validation) {
    checkpoint::Progress& progress = state_.progress;
    const std::string fingerprint = validation.Fingerprint();
    const bool same_data = std::exchange(progress.valid_fingerprint, fingerprint) == fingerprint;
    if (!progress.best_step) return;
    const bool is_there = std::ranges::count(store_.Steps(), *progress.best_step) > 0;
    if (is_there && same_data && progress.best_metric == validation.best_by()) return;
    if (is_there) former_best_ = progress.best_step;
    progress.best_step.reset();
    progress.evals_since_best = 0;
  }

  train::Outcome Over(std::string_view limits) const {
    LogInfo("The run in {} is over, at step {}. A larger {} extends it.",
            store_.directory().string(), WithCommas(state_.step), limits);
    return {train::Outcome::kFinished};
  }

  std::optional<train::Outcome> AlreadyOver(const train::LoopOptions& loop) const {
    if (!run_.stored) return std::nullopt;
    const checkpoint::Progress& progress = state_.progress;
    const bool has_same_limits = loop.limits == run_.LimitsUnder(*run_.stored);
    if (progress.finished && loop.patience && progress.evals_since_best >= *loop.patience)
      return Over("--patience");
    if (loop.limits.steps == 0 ||
        loop.limits.ShareDone(state_.step, progress.elapsed_seconds) >= 1 ||
        (progress.finished && has_same_limits && loop.patience == run_.stored->run.patience))
      return Over(settings_.t5x ? "TRAIN_STEPS or --steps" : "--steps, --epochs or --minutes");
    if (!has_same_limits && !settings_.t5x) {
      LogInfo(
          "The model and the schedule stay as they were first chosen. For a much longer run, a new --model-dir gets ones that suit it.");
    }
    if (loop.stop_after && *loop.stop_after <= state_.step) {
      LogInfo("The run in {} is already at step {}. Leave out --stop-after to go on.",
              store_.directory().string(), WithCommas(state_.step));
      return train::Outcome{train::Outcome::kStoppedAsPlanned};
    }
    return std::nullopt;
  }

  void TakeOverDirectory(const models::Model& model, train::LoopOptions& loop) {
    state_.config = plan_.format.write(settings_);
    directory_.TakeOver();
    if (run_.stored) LogInfo("Resuming from step {}.", WithCommas(state_.step));
    if (!comm::World().is_leader()) return;
    if (former_best_) {
      checkpoint::KeepCheckpoint(store_.FolderOf(*former_best_),
                                 "This checkpoint was the best until the validation changed.");
      LogInfo("The validation has changed, so the best is judged afresh. Step {} is kept.",
              *former_best_);
    }
    if (settings_.t5x) return DescribeJobIn(store_.directory(), *settings_.t5x, model);
    const std::filesystem::path record = store_.directory() / checkpoint::kConfigFile;
    if (IsClaimedInput(record)) return;
    loop.shown_config = state_.config;
    if (!run_.stored) WriteFileAtomically(record, state_.config);
  }

  void WriteBaseline(const train::Scalars& scores) const {
    if (!comm::World().is_leader()) return;
    JsonLine line;
    line.Integer("step", 0);
    for (const auto& [name, score] : scores) line.Number("valid_" + name, score);
    WriteFileAtomically(store_.directory() / "baseline.json", line.ToString() + '\n');
  }

  const TrainPlan& plan_;
  const double start_time_ = MonotonicSeconds();
  RunDirectory directory_;
  checkpoint::CheckpointStore& store_ = directory_.store();
  OpenedBackend opened_;
  PreparedRun run_;
  plan::Settings& settings_ = run_.settings;
  checkpoint::Checkpoint& state_ = run_.state;
  std::optional<int64_t> former_best_;
};

}  // namespace

train::Outcome Train(const TrainPlan& plan) { return TrainJob(plan).Run(); }

}  // namespace pentad::jobs
