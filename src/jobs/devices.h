#pragma once

#include <memory>

#include "backends/xla/xla_devices.h"
#include "plan/settings.h"
#include "runtime/mesh_backend.h"

// The devices and the back end that a job's flags ask for.
namespace pentad::jobs {

void RefuseFlagsOfOtherBackends(const plan::Machine& machine);

// --threads, or this process's share of the cores.
int ThreadsFor(const plan::Machine& machine);

MeshOptions MeshFor(const plan::Machine& machine, int devices);
xla::Precision PrecisionFor(const plan::Machine& machine, bool on_accelerator);

// Those of every process of the job.
std::shared_ptr<Devices> OpenDevices(const plan::Machine& machine);

struct OpenedBackend {
  std::unique_ptr<Backend> backend;
  std::shared_ptr<xla::XlaDevices> plugin;  // Null for the other back ends.
  MeshOptions mesh;
};
OpenedBackend OpenBackend(const plan::Settings& settings);

// For a job that does not train.
std::unique_ptr<Backend> MakeBackend(const plan::Settings& settings);

// A run from scratch whose only limit is time learns the most in whichever precision is faster.
// This chooses bf16 for one on a processor where that is, unless the user gave a precision.
void ChooseCpuPrecision(plan::Settings& settings);

// The rate, in GFLOP/s over all devices, that training can expect. Every process gets the same.
double ExpectedGflops(const plan::Machine& machine, const OpenedBackend& opened);

}  // namespace pentad::jobs
