#pragma once

#include <filesystem>

#include "app/t5x/model.h"
#include "checkpoint/checkpoint.h"

namespace pentad::app::t5x {

// Compares a job with the run that left `saved` in `directory`. Refuses another network or
// vocabulary, naming the difference. T5X lets any other binding change, so those are only logged.
void CheckResumedJob(const std::filesystem::path& directory, const checkpoint::Checkpoint& saved,
                     const gin::Config& config, const BuiltModel& model);

}  // namespace pentad::app::t5x
