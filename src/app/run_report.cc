#include "app/run_report.h"

#include <fmt/ranges.h>

#include "base/log.h"
#include "base/units.h"

namespace pentad::app {
namespace {

// As one word for a shell, so that a suggested command can be pasted.
std::string ShellWord(const std::string& text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@";
  if (text.find_first_not_of(kPlain) == std::string::npos) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

}  // namespace

void LogPlan(const RunPlan& plan) {
  const models::TransformerConfig& model = plan.model;
  LogInfo("Data: {} pairs to train on, {} to validate on, {} pieces.", WithCommas(plan.train_pairs),
          WithCommas(plan.valid_pairs), WithCommas(model.vocab_size));
  LogInfo("Model{}: {}+{} layers, width {}, {} heads, feed-forward {}, dropout {}; {} parameters.",
          plan.size_was_chosen ? " (chosen for this data and length of run)" : "",
          model.num_encoder_layers, model.num_decoder_layers, model.embed_size, model.num_heads,
          model.mlp_size, model.dropout_rate, WithCommas(plan.parameters));
  std::vector<std::string> limits;
  if (plan.limits.steps) limits.push_back(WithCommas(*plan.limits.steps) + " steps");
  if (plan.limits.seconds) limits.push_back(DurationText(*plan.limits.seconds));
  constexpr std::string_view kDecays[] = {"no", "linear", "cosine", "inverse-root"};
  LogInfo("Schedule: {}, batches of {}, learning rate {} after {} steps of warm-up, {} decay.",
          fmt::join(limits, " or "), plan.batch_size, plan.schedule.peak,
          WithCommas(plan.schedule.warmup_steps), kDecays[static_cast<int>(plan.schedule.decay)]);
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
  if (progress.best_step) {
    LogInfo("The best checkpoint is step {}, with {} {:.2f}.", WithCommas(*progress.best_step),
            progress.best_metric, progress.best_score);
  }
  LogInfo("Translate with: pentad infer --model {}", ShellWord(directory.string()));
}

}  // namespace pentad::app
