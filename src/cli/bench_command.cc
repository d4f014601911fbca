#include "base/error.h"
#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/output.h"
#include "jobs/train_benchmark.h"
#include "kernels/machine.h"

namespace pentad::cli {
namespace {

struct BenchFlags {
  settings::Request request;
  std::vector<int64_t> shape;
  int64_t steps = 20;
  bool json = false;
};

void DeclareBenchTrain(const Command& command, BenchFlags& flags) {
  AddPreset(command, flags.request);
  command
      .Add("--shape", flags.shape, "BATCH,SOURCE,TARGET",
           "Random tokens with no padding; the default is 128,16,16")
      .SplitAtCommas()
      .Between(1, 1 << 20);
  command.Add("--steps", flags.steps, "N", "Steps to time").Between(1, 1000000);
  command.AddSwitch("--json", flags.json, "Print one JSON object");
  AddFlags(command, flags.request, kTraining,
           {"--data", "--source-column", "--target-column", "--encoding", "--allow-dropped-rows",
            "--tfds_data_dir", "--vocab", "--vocab-size", "--batch-size", "--backend", "--threads",
            "--dump", "--optimizer", "--precision", "--model-parallel", "--zero", "--profile"});
  AddPluginFlags(command, flags.request);
  AddGpuSwitch(command, flags.request);
  AddGinFlags(command, flags.request);
}

int RunBenchTrain(const BenchFlags& flags) {
  jobs::BenchmarkOptions options{std::nullopt, flags.steps};
  if (!flags.shape.empty()) {
    if (flags.shape.size() != 3)
      throw InputError("--shape takes BATCH,SOURCE,TARGET, as in 128,16,16");
    options.shape = {flags.shape[0], flags.shape[1], flags.shape[2]};
  }
  settings::Request request = flags.request;
  request.is_trial = true;
  if (request.preset.empty() && request.gin_files.empty()) request.preset = "transformer-tutorial";
  const jobs::BenchmarkResult result =
      jobs::BenchmarkTraining(settings::ReadPlan(request, kTraining), options);
  if (flags.json) {
    jobs::JsonLine line;
    line.Number("step_seconds", result.step_seconds)
        .Number("gflops", result.gflops)
        .Number("peak_mib", result.peak_mib)
        .Number("tokens_per_second", result.tokens_per_second)
        .Number("peak_gflops", result.peak_gflops)
        .Text("instruction_set", result.instruction_set);
    if (result.device_mib) line.Number("device_mib", *result.device_mib);
    PrintLine(line);
  } else if (result.device_mib) {
    PrintLine(fmt::format(
        "{:.4f} s a step, {:.0f} tokens/s, {:.0f} MiB on the device, {:.1f} TFLOP/s",
        result.step_seconds, result.tokens_per_second, *result.device_mib, result.gflops / 1e3));
  } else {
    PrintLine(fmt::format(
        "{:.4f} s a step, {:.0f} tokens/s, {:.0f} MiB, {:.0f} GFLOP/s ({:.0f}% of {:.0f} with {})",
        result.step_seconds, result.tokens_per_second, result.peak_mib, result.gflops,
        100 * result.gflops / result.peak_gflops, result.peak_gflops, result.instruction_set));
  }
  return 0;
}

void DeclareBenchMachine(const Command& command, BenchFlags& flags) {
  AddFlag(command, flags.request, kTraining, "--threads");
  command.AddSwitch("--json", flags.json, "Print one JSON object");
}

int RunBenchMachine(const BenchFlags& flags) {
  ThreadPool pool(flags.request.Flags().machine.threads);
  const double gflops = kernels::MeasurePeakGflops(pool, 1);
  const double bandwidth = kernels::MeasureBandwidth(pool, 1);
  if (flags.json) {
    PrintLine(jobs::JsonLine()
                  .Number("peak_gflops", gflops)
                  .Number("gigabytes_per_second", bandwidth)
                  .Text("instruction_set", kernels::InstructionSetName()));
  } else {
    PrintLine(fmt::format("{:.0f} GFLOP/s of matmuls with {}, {:.1f} GB/s from memory", gflops,
                          kernels::InstructionSetName(), bandwidth));
  }
  return 0;
}

}  // namespace

void AddBench(const Command& root) {
  const Command bench = root.AddCommand("bench", "Measure speed and memory", "bench machine");
  AddCommand(bench, "machine", "Measure the peak matrix rate and the memory's bandwidth",
             "bench machine", DeclareBenchMachine, RunBenchMachine);
  AddCommand(bench, "train", "Time the training step",
             "bench train --preset transformer-tutorial --vocab-size 8000 --shape 128,16,16",
             DeclareBenchTrain, RunBenchTrain);
}

}  // namespace pentad::cli
