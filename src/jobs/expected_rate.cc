#include <algorithm>
#include <cmath>

#include "base/log.h"
#include "base/system.h"
#include "comm/world.h"
#include "graph/primitives.h"
#include "jobs/devices.h"
#include "kernels/machine.h"

namespace pentad::jobs {
namespace {

double MeasureProductGflops(Backend& backend) {
  constexpr double kEnoughSeconds = 0.05;
  constexpr int64_t kLargestSide = 4096;
  for (int64_t side = 1024;; side *= 4) {
    const Type left{DType::kF32, {{"m", side}, {"k", side}}},
        right{DType::kF32, {{"k", side}, {"n", side}}};
    backend.SetVariable("probe/left", Tensor(DType::kF32, {side, side}));
    backend.SetVariable("probe/right", Tensor(DType::kF32, {side, side}));
    Graph graph;
    const Value product =
        Dot(graph.Variable("probe/left", left), graph.Variable("probe/right", right), {"k"});
    graph.Output("largest", ReduceMax(product, {"m", "n"}));
    const auto program = backend.Compile(graph, {});
    program->Run({});
    const double start = MonotonicSeconds();
    program->Run({});
    const double seconds =
        comm::GatherNumbers(backend.processes(), {MonotonicSeconds() - start})[0][0];
    for (const char* name : {"probe/left", "probe/right"}) backend.SetVariable(name, {});
    if (seconds > kEnoughSeconds / 4 || side == kLargestSide)
      return 2 * std::pow(side, 3) / seconds / 1e9;
  }
}

}  // namespace

void ChooseCpuPrecision(plan::Settings& settings) {
  plan::Machine& machine = settings.machine;
  const plan::Run& run = settings.run;
  if (machine.backend != "cpu" || !machine.precision.empty() || !run.minutes || run.steps ||
      run.epochs || settings.fine_tunes() || settings.t5x)
    return;
  if (std::ranges::min(
          comm::GatherNumbers(comm::World(), {HasFastBf16DotProduct() ? 1.0 : 0.0}))[0] == 0)
    return;
  machine.precision = "bf16";
  LogInfo(
      "Matmuls are in bf16, which is faster on this processor. --precision f32 turns that off.");
}

double ExpectedGflops(const plan::Machine& machine, const OpenedBackend& opened) {
  // Training reaches about these shares of the rate of one large product. XLA computes padding.
  constexpr double kCpuShare = 0.6, kCpuShareInBf16 = 0.9, kXlaShare = 0.2;
  if (opened.plugin)
    return kXlaShare * MeasureProductGflops(*opened.backend) * opened.plugin->count();
  ThreadPool pool(ThreadsFor(machine));
  comm::Barrier(comm::World());
  const auto rates = comm::GatherNumbers(comm::World(), {kernels::MeasurePeakGflops(pool, 0.1)});
  const bool gains = machine.precision == "bf16" && HasFastBf16DotProduct();
  const double share =
      comm::GatherNumbers(comm::World(), {gains ? kCpuShareInBf16 : kCpuShare})[0][0];
  return share * std::ranges::min(rates)[0] * comm::World().size();
}

}  // namespace pentad::jobs
