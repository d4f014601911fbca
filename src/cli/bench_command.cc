#include "app/native/train_benchmark.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/output.h"

namespace pentad::cli {
namespace {

struct BenchFlags {
  app::JobOptions job;
  std::vector<int64_t> shape;
  int64_t steps = 20;
  bool json = false;
};

void DeclareBenchTrain(const Command& command, BenchFlags& flags) {
  AddPreset(command, flags.job);
  command
      .Add("--shape", flags.shape, "BATCH,SOURCE,TARGET",
           "Random tokens with no padding; the default is 128,16,16")
      .SplitAtCommas()
      .Between(1, 1 << 20);
  command.Add("--steps", flags.steps, "N", "Steps to time").Between(1, 1000000);
  command.AddSwitch("--json", flags.json, "Print one JSON object");
  AddSugar(command, kBenchFlags, flags.job);
  AddJobFlags(command, flags.job);
  AddZero(command, flags.job);
}

int RunBenchTrain(const BenchFlags& flags) {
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

}  // namespace

void AddBench(const Command& root) {
  AddCommand(root.AddCommand("bench", "Measure speed and memory"), "train",
             "Time the training step",
             "bench train --preset transformer-tutorial --vocab-size 8000 --shape 128,16,16",
             DeclareBenchTrain, RunBenchTrain);
}

}  // namespace pentad::cli
