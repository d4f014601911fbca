#pragma once

#include "app/config/job_options.h"
#include "train/training_loop.h"

namespace pentad::app {

// Starts the run that the options describe, or resumes it if its directory has a checkpoint. A new
// directory is not made until the data and the settings have been checked.
train::Outcome Train(const JobOptions& options);

}  // namespace pentad::app
