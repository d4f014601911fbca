#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "pentad/settings.h"

namespace pentad {

struct TrainingStep {
  int64_t step;
  // Its line of metrics.jsonl: "loss", "valid_bleu" and so on. Empty for a step that has none.
  std::map<std::string, double> metrics;
};

// Returning false stops the run, which saves itself first. So does throwing.
using StepCallback = std::function<bool(const TrainingStep&)>;

// As `pentad train` with these flags: starts a run, or resumes the one in "model-dir". Returns
// whether the run is over, which it is not if the callback or "stop-after" stopped it.
PENTAD_API bool Train(const Settings& settings, const StepCallback& after_each_step = {});

}  // namespace pentad
