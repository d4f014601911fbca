#pragma once

#include "backends/xla/ahead/absent_devices.h"
#include "jobs/check/check.h"
#include "jobs/check/cost_model.h"
#include "jobs/devices.h"

namespace pentad::jobs {

// The devices that a check is about: the back end's own if they are the target, or else on paper.
struct Venue {
  Venue(const plan::Settings& settings, const CheckOptions& options);

  Placement placement;
  Hardware hardware;
  OpenedBackend opened;  // Only on xla, and then perhaps not the target.
  // For an accelerator that is not here, if there is anything to compile or to dump.
  std::shared_ptr<xla::AbsentDevices> absent;
  // Why nothing is compiled for the target, if a plugin would help.
  std::string lack;
};

}  // namespace pentad::jobs
