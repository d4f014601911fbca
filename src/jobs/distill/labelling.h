#pragma once

#include "jobs/distill/record.h"
#include "jobs/infer_input.h"
#include "jobs/loaded_model.h"

namespace pentad::jobs {

// What a first pass finds in the inputs.
struct InputSurvey {
  // Throws for a row that cannot be read, and for too few of them.
  InputSurvey(io::Paths files, const plan::Settings& settings);

  // Whether an input is kept from the student. Copies of one are all on the same side.
  bool HoldsOut(const InferRow& row) const;

  InferOptions reading;
  int64_t rows = 0;  // That are not blank.
  uint64_t hash = 0;
  // Different inputs, in a random order.
  std::vector<InferRow> held_out;

 private:
  uint64_t last_held_key_ = 0;
};

// Writes the teacher's outputs that pass as pairs, with the fields "source" and "target", or with
// those of a template that has several. It stops at the end of the inputs, or once the job has
// taken `most_seconds`. `start` is when this run began, on the monotonic clock.
void Label(const LoadedModel& teacher, const InputSurvey& inputs, double most_seconds, double start,
           DistillRecord& record);

}  // namespace pentad::jobs
