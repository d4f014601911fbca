#pragma once

#include "jobs/plans.h"

namespace pentad::jobs {

struct DistillPlan {
  // How the teacher runs, and how the inputs are read.
  plan::Plan teacher;
  // The student's run, less its data.
  plan::Plan student;
  io::Paths inputs = {};
  // Pairs with references, to score both models on. They have no effect on the student.
  io::Paths test = {};
  // The source's and the target's, if they are not to be detected.
  std::vector<std::string> test_columns = {};
  // "new" or "cut". If it is empty, the job chooses.
  std::string kind = {};
};

// Each with its own search, and in int8 on the cpu back end.
struct ModelFigures {
  int64_t parameters, bytes, int8_bytes;
  int64_t beam;
  double inputs_per_second;
  // Against the references, if there are any.
  eval::Scores scores;
};

struct DistillResult {
  train::Outcome outcome;
  // The rest is for a run that has finished.
  ModelFigures teacher = {}, student = {};
  // The student's outputs against the teacher's, for inputs that it never saw.
  eval::Scores agreement = {};
};

// Has the teacher label the inputs, trains a student on that, and compares the two. Called again,
// it goes on from where it was stopped.
DistillResult Distill(const DistillPlan& plan);

}  // namespace pentad::jobs
