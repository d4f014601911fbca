#include "app/config/t5x_configurables.h"
#include "app/jobs/training.h"
#include "app/native/planned_run.h"
#include "app/t5x/jobs.h"
#include "base/log.h"
#include "base/signals.h"
#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/output.h"

namespace pentad::cli {
namespace {

void DeclareTrain(const Command& command, app::JobOptions& job) {
  AddSugar(command, sugar::kTrainFlags, job);
  AddPreset(command, job);
  AddJobFlags(command, job);
  AddZero(command, job);
  AddMemory(command, job);
  const auto warn = [](const Command::Words&) {
    LogWarning("--seqio_additional_cache_dirs has no effect: Pentad reads no seqio caches");
  };
  command.AddCallback("--seqio_additional_cache_dirs", warn, "", "").Hidden();
}

int RunTrain(const app::JobOptions& job) {
  const train::Outcome outcome = app::RunTraining(job);
  return outcome.reason == train::Outcome::kSignalled ? ExitStatusAfter(outcome.signal) : 0;
}

struct CheckFlags {
  app::JobOptions job;
  app::CheckOptions check;
};

void DeclareCheck(const Command& command, CheckFlags& flags) {
  command
      .Add("--target", flags.check.target, "NAME",
           "Check for a cpu, a gpu or a tpu, which need not be here")
      .Among({"cpu", "gpu", "tpu"});
  command.AddSwitch("--compare", flags.check.compare,
                    "Take one step on two back ends, and say where they part");
  command.Add("--tflops", flags.check.tflops, "R",
              "The rate that one device sustains, for the estimate of time");
  command.Add("--bandwidth", flags.check.bandwidth, "GB/S",
              "What one device can send to other hosts, likewise");
  DeclareTrain(command, flags.job);
}

int RunCheck(const CheckFlags& flags) {
  const app::PlannedRun run = app::t5x::IsConfigured(flags.job, app::t5x::kTrain)
                                  ? app::t5x::PlanTraining(flags.job)
                                  : app::PlanTraining(flags.job);
  const int faults = app::CheckTraining(run, flags.job, flags.check, [](std::string_view line) {
    PrintLine(line);
    FlushOutput();
  });
  PrintLine(faults == 0 ? "Nothing stands in the way."
                        : fmt::format("{} fault(s) would stop this run.", faults));
  return faults == 0 ? 0 : 2;
}

}  // namespace

void AddTrain(const Command& root) {
  AddCommand(root, "train", "Train or fine-tune a model, or resume",
             "train --data pairs.tsv --model-dir model --minutes 10", DeclareTrain, RunTrain);
  AddCommand(root, "check", "Say what would go wrong in a training run, before the run",
             "check --data pairs.tsv --preset transformer-base --target tpu", DeclareCheck,
             RunCheck);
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
