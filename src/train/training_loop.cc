#include "train/training_loop.h"

#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/signals.h"
#include "base/system.h"
#include "base/units.h"
#include "checkpoint/saver.h"
#include "train/best_tracker.h"
#include "train/metrics_log.h"
#include "train/progress_display.h"

namespace pentad::train {
namespace {

// A mean that forgets, for figures that should follow the run without flickering.
class RecentMean {
 public:
  void Add(double amount, double weight) {
    constexpr double kKept = 0.95;
    amount_ = amount_ * kKept + amount;
    weight_ = weight_ * kKept + weight;
  }
  double value() const { return amount_ / weight_; }

 private:
  double amount_ = 0, weight_ = 0;
};

int TenthsIn(double share) { return static_cast<int>(std::min(share, 1.0) * 10 + 1e-9); }

class TrainingLoop {
 public:
  TrainingLoop(const TrainingJob& job, const LoopOptions& options, checkpoint::Checkpoint& state)
      : job_(job),
        options_(options),
        state_(state),
        progress_(state.progress),
        clock_origin_(job.start_time - state.progress.elapsed_seconds),
        resumed_step_(state.step),
        saver_(job.store, comm::Alone(), {.keep_last = options.keep_checkpoints}),
        last_save_time_(MonotonicSeconds()) {}

  Outcome Run() {
    std::optional<Outcome> outcome;
    while (!outcome) outcome = Advance();
    saver_.Wait();
    display_.Clear();
    ReportCuts();
    return *outcome;
  }

 private:
  // The time that the last validation and save took is kept back for the final ones.
  double ShareDone() const {
    return options_.limits.ShareDone(state_.step,
                                     MonotonicSeconds() - clock_origin_ + closing_seconds_);
  }

  std::optional<Outcome> Advance() {
    saver_.Poll();
    const double share_before = ShareDone();
    Scalars scalars = TakeStep(share_before);
    const int64_t step = state_.step;
    const double share = ShareDone();
    const double closing_start = MonotonicSeconds();

    bool is_best = false;
    const bool validating = job_.validate && (share >= 1 || IsTimeToValidate(share));
    if (validating) {
      RequireSoundWeights();
      const Scalars scores = job_.validate(step);
      for (const auto& [name, score] : scores) scalars["valid_" + name] = score;
      is_best = RecordValidation(progress_, step, options_.best_by, scores);
    }
    const std::optional<Outcome> outcome = ReasonToStop(share, validating);
    progress_.finished = outcome && (outcome->reason == Outcome::kFinished ||
                                     outcome->reason == Outcome::kOutOfPatience);

    const bool saving = outcome || is_best || IsTimeToSave();
    if (saving && !validating) RequireSoundWeights();
    const bool logging = validating || progress_.finished || step % options_.log_every == 0;
    const double shown_loss = logging ? WriteLog(std::move(scalars)) : recent_loss_.value();
    display_.Update({step, Epoch(), share, shown_loss, recent_speed_.value(), SecondsLeft()},
                    logging);
    if (saving) Save();
    if (validating) closing_seconds_ = MonotonicSeconds() - closing_start;
    return outcome;
  }

  Scalars TakeStep(double share_before) {
    const double start = MonotonicSeconds();
    const data::GlobalBatch& batch = batch_ = job_.batches.Next();
    learning_rate_ = job_.learning_rate(state_.step + 1, share_before);
    const StepResult result = job_.trainer.Step(state_.step + 1, batch, learning_rate_);
    if (!result.applied) FailAsNotFinite(result);

    const double seconds = MonotonicSeconds() - start;
    const auto tokens = static_cast<double>(batch.source_tokens + batch.target_tokens);
    const auto targets = static_cast<double>(batch.target_tokens);
    ++state_.step;
    progress_.examples_seen = batch.position;
    progress_.data_state = batch.state;
    progress_.tokens_seen += batch.source_tokens + batch.target_tokens;
    progress_.unlogged_loss += result.loss * targets;
    progress_.unlogged_tokens += batch.target_tokens;
    unlogged_work_ += tokens;
    unlogged_seconds_ += seconds;
    recent_loss_.Add(result.loss * targets, targets);
    recent_speed_.Add(tokens, seconds);
    recent_step_seconds_.Add(seconds, 1);
    if (cuts_.examples == 0 && batch.cuts.examples > 0) {
      LogWarning("some pairs are longer than the length limits and are being cut");
    }
    cuts_ = batch.cuts;
    return {{"learning_rate", learning_rate_}, {"gradient_norm", result.gradient_norm}};
  }

  // An update can ruin the weights and leave them finite. Only the next loss shows it, so one is
  // taken before they may replace a good checkpoint.
  void RequireSoundWeights() {
    const double loss = job_.trainer.Loss(state_.step, batch_);
    if (!std::isfinite(loss)) FailAsNotFinite({loss});
  }

  [[noreturn]] void FailAsNotFinite(const StepResult& result) {
    saver_.Wait();
    const bool in_loss = !std::isfinite(result.loss);
    const std::optional<int64_t> saved = job_.store.Latest();
    throw Error(
        "the {} is {} at step {}, with a learning rate of {:.3g}. {} Run again with a lower "
        "learning rate (--learning-rate).",
        in_loss ? "loss" : "gradient of the loss",
        std::isnan(in_loss ? result.loss : result.gradient_norm) ? "NaN" : "infinite",
        state_.step + 1, learning_rate_,
        saved ? fmt::format("The checkpoint of step {} is untouched.", *saved)
              : "No checkpoint was written.");
  }

  bool IsTimeToValidate(double share) {
    if (options_.eval_every) return state_.step % *options_.eval_every == 0;
    constexpr int64_t kLeastSteps = 50, kMostSteps = 5000;
    const int64_t since_last = state_.step - progress_.last_eval_step;
    const int tenth = TenthsIn(share);
    const bool in_new_tenth = tenth > std::exchange(last_tenth_, std::max(tenth, last_tenth_));
    return since_last >= kMostSteps || (in_new_tenth && since_last >= kLeastSteps);
  }

  bool IsTimeToSave() const {
    return (options_.save_every && state_.step % *options_.save_every == 0) ||
           (options_.save_seconds &&
            MonotonicSeconds() - last_save_time_ >= *options_.save_seconds);
  }

  std::optional<Outcome> ReasonToStop(double share, bool validated) const {
    if (share >= 1) return Outcome{Outcome::kFinished};
    if (validated && options_.patience && progress_.evals_since_best >= *options_.patience) {
      return Outcome{Outcome::kOutOfPatience};
    }
    if (stop_.signal() != 0) return Outcome{Outcome::kSignalled, stop_.signal()};
    if (state_.step == options_.stop_after) return Outcome{Outcome::kStoppedAsPlanned};
    return std::nullopt;
  }

  // Returns the loss that it logged: the mean since the last line.
  double WriteLog(Scalars scalars) {
    scalars["loss"] = std::exchange(progress_.unlogged_loss, 0) /
                      static_cast<double>(std::exchange(progress_.unlogged_tokens, 0));
    scalars["tokens_per_second"] =
        std::exchange(unlogged_work_, 0) / std::exchange(unlogged_seconds_, 0);
    if (job_.examples_per_epoch > 0) scalars["epoch"] = Epoch();
    Log().Write(state_.step, scalars);
    return scalars["loss"];
  }

  void Save() {
    Log().Sync();
    progress_.elapsed_seconds = MonotonicSeconds() - clock_origin_;
    saver_.Save(state_, Lazy(job_.trainer.Weights()), Lazy(job_.trainer.OptimizerState()));
    if (options_.shows_config)
      WriteFileAtomically(job_.store.directory() / "config.gin", state_.config);
    last_save_time_ = MonotonicSeconds();
  }

  // Opened on first use, so that a run which fails at once leaves the directory as it was.
  MetricsLog& Log() { return log_ ? *log_ : log_.emplace(job_.store.directory(), resumed_step_); }

  double Epoch() const {
    if (job_.examples_per_epoch == 0) return 0;
    return static_cast<double>(progress_.examples_seen) /
           static_cast<double>(job_.examples_per_epoch);
  }

  double SecondsLeft() const {
    const RunLimits& limits = options_.limits;
    double left = INFINITY;
    if (limits.steps)
      left = static_cast<double>(*limits.steps - state_.step) * recent_step_seconds_.value();
    if (limits.seconds)
      left = std::min(left, *limits.seconds - (MonotonicSeconds() - clock_origin_));
    return left;
  }

  void ReportCuts() const {
    if (cuts_.examples == 0) return;
    LogWarning(
        "training cut {} example(s), losing {} source and {} target tokens. To keep them, raise "
        "--max-source-length and --max-target-length, or a T5X job's TASK_FEATURE_LENGTHS.",
        WithCommas(cuts_.examples), WithCommas(cuts_.source_tokens),
        WithCommas(cuts_.target_tokens));
  }

  const TrainingJob& job_;
  const LoopOptions& options_;
  checkpoint::Checkpoint& state_;
  checkpoint::Progress& progress_;
  const double clock_origin_;
  const GracefulStop stop_;
  const int64_t resumed_step_;
  checkpoint::Saver saver_;
  std::optional<MetricsLog> log_;
  data::GlobalBatch batch_;
  double learning_rate_ = 0;
  ProgressDisplay display_;
  double last_save_time_;
  double closing_seconds_ = 0;
  int last_tenth_ = TenthsIn(ShareDone());
  double unlogged_work_ = 0, unlogged_seconds_ = 0;
  RecentMean recent_loss_, recent_speed_, recent_step_seconds_;
  data::CutCounts cuts_;
};

}  // namespace

void SaveCheckpoint(const Trainer& trainer, checkpoint::Checkpoint state,
                    checkpoint::CheckpointStore& store, std::optional<int64_t> keep_last) {
  state.weights = trainer.Weights();
  state.optimizer = trainer.OptimizerState();
  store.Save(state, keep_last);
}

Outcome RunTrainingLoop(const TrainingJob& job, const LoopOptions& options,
                        checkpoint::Checkpoint& state) {
  return TrainingLoop(job, options, state).Run();
}

}  // namespace pentad::train
