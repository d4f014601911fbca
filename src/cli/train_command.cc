#include "app/config/t5x_configurables.h"
#include "app/native/train_job.h"
#include "app/t5x/jobs.h"
#include "base/log.h"
#include "base/signals.h"
#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/output.h"

namespace pentad::cli {
namespace {

void DeclareTrain(const Command& command, app::JobOptions& job) {
  AddSugar(command, kTrainFlags, job);
  AddPreset(command, job);
  AddJobFlags(command, job);
  const auto warn = [](const Command::Words&) {
    LogWarning("--seqio_additional_cache_dirs has no effect: Pentad reads no seqio caches");
  };
  command.AddCallback("--seqio_additional_cache_dirs", warn, "", "").Hidden();
}

int RunTrain(const app::JobOptions& job) {
  const train::Outcome outcome =
      app::t5x::IsConfigured(job, app::t5x::kTrain) ? app::t5x::Train(job) : app::Train(job);
  return outcome.reason == train::Outcome::kSignalled ? ExitStatusAfter(outcome.signal) : 0;
}

}  // namespace

void AddTrain(const Command& root) {
  AddCommand(root, "train", "Train or fine-tune a model, or resume",
             "train --data pairs.tsv --model-dir model --minutes 10", DeclareTrain, RunTrain);
}

void AddSettings(const Command& root) {
  root.AddCommand("settings", "List every gin setting", "settings", [] {
    std::string text = app::SettingsReference();
    text.pop_back();
    PrintLine(text);
    return 0;
  });
}

}  // namespace pentad::cli
