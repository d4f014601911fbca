#pragma once

#include "app/config/t5x_configurables.h"
#include "app/native/train_job.h"
#include "app/t5x/jobs.h"

namespace pentad::app {

// T5X's job if the settings describe that, and otherwise Pentad's own.
inline train::Outcome RunTraining(const JobOptions& options) {
  return t5x::IsConfigured(options, t5x::kTrain) ? t5x::Train(options) : Train(options);
}

}  // namespace pentad::app
