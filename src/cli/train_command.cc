#include "base/signals.h"
#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/output.h"
#include "jobs/check/check.h"
#include "jobs/plans.h"

namespace pentad::cli {
namespace {

void DeclareTrain(const Command& command, settings::Request& request) {
  AddPreset(command, request);
  AddJobFlags(command, request, kTraining);
}

int RunTrain(const settings::Request& request) {
  const train::Outcome outcome = jobs::Train({settings::ReadPlan(request, kTraining)});
  return outcome.reason == train::Outcome::kSignalled ? ExitStatusAfter(outcome.signal) : 0;
}

struct CheckFlags {
  settings::Request request;
  jobs::CheckOptions check;
  bool json = false;
};

void DeclareCheck(const Command& command, CheckFlags& flags) {
  command
      .Add(
          "--target", flags.check.target, "NAME",
          "Check for a device that need not be here: cpu, gpu (an H100), tpu (a v4), tpu-v5e, tpu-v5p or tpu-v6e")
      .Among(jobs::TargetNames());
  command.Add("--devices-per-host", flags.check.devices_per_host, "N",
              "How many of the target's --devices each host has");
  command.AddSwitch("--json", flags.json, "Print the findings as one JSON object");
  command.AddSwitch("--compare", flags.check.compare,
                    "Take one step on two back ends, and say where they part");
  command.Add("--tflops", flags.check.tflops, "R",
              "The rate that one device sustains, for the estimate of time");
  command.Add("--bandwidth", flags.check.bandwidth, "GB/S",
              "What one device can send to other hosts, for the estimate of time");
  flags.request.is_trial = true;
  DeclareTrain(command, flags.request);
}

int RunCheck(const CheckFlags& flags) {
  const auto [faults, json] = jobs::CheckTraining(settings::ReadPlan(flags.request, kTraining),
                                                  flags.check, [&](std::string_view line) {
                                                    if (flags.json) return;
                                                    PrintLine(line);
                                                    FlushOutput();
                                                  });
  PrintLine(flags.json    ? json
            : faults == 0 ? "Nothing stands in the way."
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
    std::string text = settings::SettingsReference();
    text.pop_back();
    PrintLine(text);
    return 0;
  });
}

}  // namespace pentad::cli
