#pragma once

#include "jobs/distill/distill.h"
#include "jobs/distill/record.h"
#include "jobs/loaded_model.h"

namespace pentad::jobs {

// The same plan, with a change to whatever settings it comes to.
plan::Plan Amended(const plan::Plan& plan, const std::function<void(plan::Settings&)>& change);

bool CanBeCut(const DistillPlan& plan, const LoadedModel& teacher);
// Whether the user gave a shape or a vocabulary, which only a new student can have.
bool DescribesModel(const plan::Settings& asked);

// Chooses the kind of student, if the plan leaves that open, and cuts the teacher if need be.
// `minutes` is what is left for training. Returns the student's run.
TrainPlan PlanStudent(const DistillPlan& plan, const LoadedModel& teacher,
                      std::optional<double> minutes, DistillRecord& record);

}  // namespace pentad::jobs
