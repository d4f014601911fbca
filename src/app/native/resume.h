#pragma once

#include "app/config/job_options.h"

// What may and may not differ between the runs of one model directory.
namespace pentad::app {

// The user's settings over the stored ones. A new limit on the run's length replaces every stored
// one. Refuses a change that the stored weights cannot follow, and logs any other.
gin::Config ResumedConfig(const JobOptions& options, const StoredConfig& stored);

// The text to store: with every default, with paths that hold from any folder, and without what
// belongs to this one command.
std::string ConfigToStore(gin::Config config);

}  // namespace pentad::app
