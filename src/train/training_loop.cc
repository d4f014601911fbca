#include "train/training_loop.h"

#include <cmath>
#include <csignal>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/signals.h"
#include "base/system.h"
#include "base/wording.h"
#include "checkpoint/saver.h"
#include "train/metrics_log.h"
#include "train/progress_display.h"
#include "train/step_guard.h"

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
  double value() const { return weight_ > 0 ? amount_ / weight_ : 0; }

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
        processes_(job.trainer.backend().processes()),
        saver_(job.store, processes_, {.keep_last = options.keep_checkpoints}),
        guard_(job.trainer, saver_, job.store, job.vocabulary, options.max_skipped_steps),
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
  // What the clock and the signals say. Every process must act on the same.
  struct Moment {
    double share_done;
    bool save_is_due;
    int signal;
  };

  // A step whose results may not be back yet.
  struct StepUnderWay {
    TakenStep taken;
    std::function<StepResult()> result;
  };

  Moment Now() const {
    const double now = MonotonicSeconds();
    // The time that the last validation and save took is kept back for the final ones.
    const auto all = comm::GatherNumbers(
        processes_, {static_cast<double>(told_to_stop_ ? SIGINT : stop_.signal()),
                     now - clock_origin_ + closing_seconds_, now - last_save_time_});
    return {options_.limits.ShareDone(state_.step, all[0][1]),
            options_.save_seconds && all[0][2] >= *options_.save_seconds,
            static_cast<int>(std::ranges::max(all)[0])};
  }

  std::optional<Outcome> Advance() {
    saver_.Poll();
    StartStep();
    const int64_t step = state_.step;
    now_ = Now();
    const double share = now_.share_done;
    Scalars scalars;

    const double closing_start = MonotonicSeconds();
    bool is_best = false;
    const bool validating = job_.validate && (share >= 1 || IsTimeToValidate(share));
    if (validating) {
      SettleSteps(0);
      guard_.RequireSoundWeights();
      const Scalars scores = job_.validate(step);
      for (const auto& [name, score] : scores) scalars["valid_" + name] = score;
      is_best = RecordValidation(progress_, step, options_.best_by, scores);
    }
    const std::optional<Outcome> outcome = ReasonToStop(share, validating);
    progress_.finished = outcome && (outcome->reason == Outcome::kFinished ||
                                     outcome->reason == Outcome::kOutOfPatience);

    const bool saving = outcome || is_best || IsTimeToSave();

    const bool logging = validating || progress_.finished || step % options_.log_every == 0;
    // A device is not waited for just to be told what it did.
    SettleSteps(saving || logging || !job_.trainer.backend().compiles_slowly() ? 0 : 1);
    if (saving) guard_.RequireSoundWeights();
    if (logging) WriteLog(scalars);
    const double shown_loss = logging ? scalars["loss"] : recent_loss_.value();
    display_.Update({.step = step,
                     .epoch = Epoch(),
                     .share_done = share,
                     .loss = shown_loss,
                     .tokens_per_second = recent_speed_.value(),
                     .seconds_left = SecondsLeft()},
                    logging);
    if (saving) Save();
    if (validating) closing_seconds_ = MonotonicSeconds() - closing_start;
    if (job_.observer && !job_.observer(step, scalars)) told_to_stop_ = true;
    if (saving || validating) last_settled_time_ = MonotonicSeconds();
    return outcome;
  }

  void StartStep() {
    TakenStep taken{state_.step + 1, job_.batches.Next(),
                    job_.learning_rate(state_.step + 1, now_.share_done)};
    auto result = job_.trainer.Start(taken.step, taken.batch, taken.learning_rate);
    ++state_.step;
    progress_.examples_seen = taken.batch.position;
    progress_.data_state = taken.batch.state;
    under_way_.push_back({std::move(taken), std::move(result)});
  }

  // Takes the results of all but the last few steps.
  void SettleSteps(size_t kept) {
    for (; under_way_.size() > kept; under_way_.pop_front()) {
      const StepResult result = under_way_.front().result();
      last_scalars_ = {{"learning_rate", under_way_.front().taken.learning_rate},
                       {"gradient_norm", result.gradient_norm}};
      Count(result);
      guard_.Note(std::move(under_way_.front().taken), result);
    }
  }

  void Count(const StepResult& result) {
    const StepCounts& counts = result.counts;
    const double seconds = MonotonicSeconds() - last_settled_time_;
    const auto tokens = static_cast<double>(counts.source_tokens + counts.target_tokens);
    const auto targets = static_cast<double>(counts.target_tokens);
    last_settled_time_ += seconds;
    progress_.tokens_seen += counts.source_tokens + counts.target_tokens;
    unlogged_work_ += tokens;
    unlogged_seconds_ += seconds;
    recent_speed_.Add(tokens, seconds);
    recent_step_seconds_.Add(seconds, 1);
    if (counts.cuts.examples > 0 && options_.cuts == LoopOptions::Cuts::kRefused) {
      throw InputError(
          "an example of step {} is over the limit of {} tokens. Run the command again with --truncate, which shortens such examples.",
          state_.step, WithCommas(options_.longest_text));
    }
    cuts_ = counts.cuts;
    if (!result.applied) return;
    progress_.unlogged_loss += result.loss * targets;
    progress_.unlogged_tokens += counts.target_tokens;
    recent_loss_.Add(result.loss * targets, targets);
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
    return (options_.save_every && state_.step % *options_.save_every == 0) || now_.save_is_due ||
           std::ranges::count(options_.save_at, state_.step) > 0;
  }

  std::optional<Outcome> ReasonToStop(double share, bool validated) const {
    if (share >= 1) return Outcome{Outcome::kFinished};
    if (validated && options_.patience && progress_.evals_since_best >= *options_.patience) {
      return Outcome{Outcome::kOutOfPatience};
    }
    if (now_.signal != 0) return Outcome{Outcome::kSignalled, now_.signal};
    if (state_.step == options_.stop_after) return Outcome{Outcome::kStoppedAsPlanned};
    return std::nullopt;
  }

  // Adds training's own figures to `scalars`. The loss is the mean since the last line.
  void WriteLog(Scalars& scalars) {
    scalars.merge(last_scalars_);
    scalars["loss"] = std::exchange(progress_.unlogged_loss, 0) /
                      static_cast<double>(std::exchange(progress_.unlogged_tokens, 0));
    scalars["tokens_per_second"] =
        std::exchange(unlogged_work_, 0) / std::exchange(unlogged_seconds_, 0);
    if (job_.examples_per_epoch > 0) scalars["epoch"] = Epoch();
    if (processes_.is_leader()) Log().Write(state_.step, scalars);
  }

  void Save() {
    if (processes_.is_leader()) Log().Sync();
    progress_.elapsed_seconds = MonotonicSeconds() - clock_origin_;
    saver_.Save(state_, job_.trainer.LazyWeights(), job_.trainer.LazyOptimizerState());
    if (!options_.shown_config.empty() && processes_.is_leader())
      WriteFileAtomically(job_.store.directory() / "config.gin", options_.shown_config);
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
    if (options_.cuts == LoopOptions::Cuts::kExpected)
      return LogInfo("Training truncated {} example(s) to TASK_FEATURE_LENGTHS.",
                     WithCommas(cuts_.examples));
    LogWarning(
        "training truncated {} example(s), losing {} source and {} target tokens. "
        "To keep them, raise --max-source-length and --max-target-length.",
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
  comm::Group& processes_;
  checkpoint::Saver saver_;
  StepGuard guard_;
  std::optional<MetricsLog> log_;
  std::deque<StepUnderWay> under_way_;
  Scalars last_scalars_;
  ProgressDisplay display_;
  double last_save_time_;
  double closing_seconds_ = 0;
  bool told_to_stop_ = false;
  double last_settled_time_ = MonotonicSeconds();
  Moment now_ = Now();
  int last_tenth_ = TenthsIn(now_.share_done);
  double unlogged_work_ = 0, unlogged_seconds_ = 0;
  RecentMean recent_loss_, recent_speed_, recent_step_seconds_;
  data::CutCounts cuts_;
};

}  // namespace

bool IsLowerBetter(std::string_view metric) {
  return metric.ends_with("loss") || metric.ends_with("perplexity");
}

bool RecordValidation(checkpoint::Progress& progress, int64_t step, const std::string& metric,
                      const Scalars& scores) {
  progress.last_eval_step = step;
  if (metric.empty()) return false;
  const double score = scores.at(metric);
  const bool comparable = progress.best_step && progress.best_metric == metric;
  const double gain =
      IsLowerBetter(metric) ? progress.best_score - score : score - progress.best_score;
  const bool improved = std::isfinite(score) && (!comparable || gain > 0);
  progress.evals_since_best = improved ? 0 : progress.evals_since_best + 1;
  if (!improved && !(comparable && gain == 0)) return false;
  progress.best_step = step;
  progress.best_score = score;
  progress.best_metric = metric;
  return true;
}

void SaveCheckpoint(const Trainer& trainer, const checkpoint::Checkpoint& state,
                    checkpoint::CheckpointStore& store, std::optional<int64_t> keep_last) {
  checkpoint::Saver saver(store, trainer.backend().processes(), {.keep_last = keep_last});
  saver.Save(state, trainer.LazyWeights(), trainer.LazyOptimizerState());
  saver.Wait();
}

Outcome RunTrainingLoop(const TrainingJob& job, const LoopOptions& options,
                        checkpoint::Checkpoint& state) {
  return TrainingLoop(job, options, state).Run();
}

}  // namespace pentad::train
