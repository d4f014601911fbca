#pragma once

#include <functional>
#include <string>
#include <vector>

#include "plan/settings.h"

// `pentad check`: what would go wrong in a training run, before the run.
namespace pentad::jobs {

// What --target takes.
const std::vector<std::string>& TargetNames();

struct CheckOptions {
  std::string target;  // If empty, the back end's own.
  // These replace the target's typical figures.
  double tflops = 0, bandwidth = 0;
  int devices_per_host = 0;
  bool compare = false;
};

struct CheckResult {
  int faults;
  std::string json;  // The same findings, as one object.
};

// Prints its findings line by line.
CheckResult CheckTraining(const plan::Plan& plan, const CheckOptions& options,
                          const std::function<void(std::string_view)>& print);

}  // namespace pentad::jobs
