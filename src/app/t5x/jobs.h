#pragma once

#include "app/check/check.h"
#include "app/config/job_options.h"
#include "train/training_loop.h"

// T5X's train.py, eval.py and infer.py.
namespace pentad::app::t5x {

// Whether the settings are for this job of T5X's: kTrain, kEvaluate or kInfer.
bool IsConfigured(const JobOptions& options, const char* job);

PlannedRun PlanTraining(const JobOptions& options);
train::Outcome Train(const JobOptions& options);
void Evaluate(const JobOptions& options);
void Infer(const JobOptions& options);

}  // namespace pentad::app::t5x
