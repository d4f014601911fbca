#pragma once

#include "backends/xla/ahead/absent_devices.h"
#include "decode/generator.h"
#include "jobs/check/workload.h"

namespace pentad::jobs {

struct RunProgram {
  std::string name;
  // How often a training step runs it: never, if it belongs to validation.
  int64_t runs_per_step;
  xla::AbsentDevices::Program written;
};

// Has a back end compile the programs of a training step. `compiled` hears of each.
void CompileStep(
    const Workload& workload, Backend& backend,
    const std::function<void(const std::string& name, int64_t runs, const Executable&)>& compiled);

// Takes a run through a step and, given `validation`, through scoring and decoding, each at its
// largest shape. `report` hears of each program as soon as it is written.
void DryRun(const Workload& workload, const std::optional<decode::GeneratorOptions>& validation,
            const std::shared_ptr<xla::AbsentDevices>& devices, const MeshOptions& mesh,
            const std::function<void(const RunProgram&)>& report);

}  // namespace pentad::jobs
