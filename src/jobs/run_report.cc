#include "jobs/run_report.h"

#include <fmt/ranges.h>

#include "base/log.h"
#include "base/wording.h"

namespace pentad::jobs {
namespace {

void LogModel(const models::ModelSpec& model, const nn::Parameters& parameters,
              bool size_was_chosen) {
  const models::StackShape& shape = model.shape();
  LogInfo(
      "Model{}: {} with {}+{} layers, width {}, {} heads, feed-forward {}, dropout {}; {} "
      "parameters.",
      size_was_chosen ? " (chosen for this data and length of run)" : "",
      model.architecture->family->title, shape.num_encoder_layers, shape.num_decoder_layers,
      shape.embed_size, shape.num_heads, shape.mlp_size, model.architecture->dropout_rate(),
      WithCommas(models::CountElements(parameters)));
  if (!model.lora) return;
  nn::Parameters own = parameters;
  std::erase_if(own, [](const auto& entry) { return entry.second.is_base; });
  LogInfo("Adapter: rank {}, alpha {}, on {}; only its {} parameters are trained.",
          model.lora->rank, model.lora->alpha, fmt::join(model.lora->targets, ", "),
          WithCommas(models::CountElements(own)));
}

std::string RateText(const plan::Settings& settings) {
  const plan::Schedule& schedule = settings.schedule;
  if (!schedule.factors.empty()) {
    return fmt::format("{:.3g} at first, by the factors '{}'", settings.LearningRate()(1, 0),
                       schedule.factors);
  }
  constexpr std::string_view kDecays[] = {"no", "linear", "cosine", "inverse-root"};
  return fmt::format("{} after {} step(s) of warm-up, {} decay", schedule.peak.value_or(0),
                     WithCommas(schedule.warmup_steps.value_or(0)),
                     kDecays[static_cast<int>(schedule.decay)]);
}

}  // namespace

void LogRun(const PreparedRun& run, int64_t valid_examples, const nn::Parameters& parameters) {
  LogInfo("Data: {} examples to train on, {} to validate on, {} subwords.",
          WithCommas(run.summary.examples), WithCommas(valid_examples),
          WithCommas(run.summary.vocab_size));
  LogModel(run.workload.model, parameters, run.chose_size);
  const train::RunLimits limits = run.Limits();
  std::vector<std::string> lengths;
  if (limits.steps) lengths.push_back(WithCommas(*limits.steps) + " steps");
  if (limits.seconds) lengths.push_back(DurationText(*limits.seconds));
  LogInfo("Schedule: {}, batches of {}{}, optimiser {}, learning rate {}.",
          fmt::join(lengths, " or "), run.stream.batch_size,
          run.stream.batch_counts_rows ? " rows" : "", run.settings.run.optimizer,
          RateText(run.settings));
}

void LogOutcome(const train::Outcome& outcome, const checkpoint::Checkpoint& state,
                const std::filesystem::path& directory) {
  const checkpoint::Progress& progress = state.progress;
  if (!progress.finished) {
    return LogInfo(
        "Saved step {} in {}. The same command{} goes on from there.", WithCommas(state.step),
        directory.string(),
        outcome.reason == train::Outcome::kStoppedAsPlanned ? " without --stop-after" : "");
  }
  LogInfo("{} at step {}, after {}.",
          outcome.reason == train::Outcome::kOutOfPatience ? "Stopped improving" : "Finished",
          WithCommas(state.step), DurationText(progress.elapsed_seconds));
  if (progress.best_step == 0) {
    LogInfo(
        "Training did not improve on the starting model, which stays the best, with {} {:.2f}. --step {} chooses the trained one.",
        progress.best_metric, progress.best_score, state.step);
  } else if (progress.best_step) {
    LogInfo("The best checkpoint is step {}, with {} {:.2f}.", WithCommas(*progress.best_step),
            progress.best_metric, progress.best_score);
  }
  LogInfo("Use it with: pentad infer --model {}", QuotedForShell(directory.string()));
}

}  // namespace pentad::jobs
