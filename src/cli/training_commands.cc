#include "app/config/configurables.h"
#include "app/config/t5x_configurables.h"
#include "app/native/train_benchmark.h"
#include "app/native/train_job.h"
#include "app/t5x/jobs.h"
#include "base/error.h"
#include "base/signals.h"
#include "cli/commands.h"
#include "cli/output.h"

namespace pentad::cli {

int RunTrain(const Flags& flags) {
  const train::Outcome outcome = app::t5x::IsConfigured(flags.job, app::t5x::kTrain)
                                     ? app::t5x::Train(flags.job)
                                     : app::Train(flags.job);
  return outcome.reason == train::Outcome::kSignalled ? ExitStatusAfter(outcome.signal) : 0;
}

int RunBenchTrain(const Flags& flags) {
  app::BenchmarkOptions options{std::nullopt, flags.steps};
  if (!flags.shape.empty()) {
    if (flags.shape.size() != 3)
      throw InputError("--shape takes BATCH,SOURCE,TARGET, as in 128,16,16");
    options.shape = {flags.shape[0], flags.shape[1], flags.shape[2]};
  }
  app::JobOptions job = flags.job;
  if (!job.preset && job.gin_files.empty()) job.preset = "transformer-tutorial";
  const app::BenchmarkResult result = app::BenchmarkTraining(job, options);
  if (flags.json) {
    PrintLine(app::JsonLine()
                  .Number("step_seconds", result.step_seconds)
                  .Number("gflops", result.gflops)
                  .Number("peak_mib", result.peak_mib)
                  .Number("tokens_per_second", result.tokens_per_second)
                  .Number("peak_gflops", result.peak_gflops)
                  .Text("instruction_set", result.instruction_set));
  } else {
    PrintLine(fmt::format(
        "{:.4f} s a step, {:.0f} tokens/s, {:.0f} MiB, {:.0f} GFLOP/s ({:.0f}% of {:.0f} with {})",
        result.step_seconds, result.tokens_per_second, result.peak_mib, result.gflops,
        100 * result.gflops / result.peak_gflops, result.peak_gflops, result.instruction_set));
  }
  return 0;
}

int RunSettings(const Flags& /*flags*/) {
  std::string text = app::SettingsReference();
  text.pop_back();
  PrintLine(text);
  return 0;
}

}  // namespace pentad::cli
