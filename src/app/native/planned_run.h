#pragma once

#include "app/check/check.h"
#include "app/native/recipe.h"

namespace pentad::app {

// A typical step of a run whose recipe has been chosen.
Workload WorkloadOf(const gin::Config& config, const CorpusSummary& corpus,
                    const optim::Optimizer& optimizer);

// Prepares the run as training would, but writes nothing in its directory. Without data, it takes
// a corpus of the longest examples that the limits allow.
PlannedRun PlanTraining(const JobOptions& options);

}  // namespace pentad::app
