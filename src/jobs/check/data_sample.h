#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/batch_stream.h"
#include "models/batch_inputs.h"

// What the first steps of a run show of its data.
namespace pentad::jobs {

// Lengths, the share that is cut, and unknown pieces.
std::vector<std::string> DescribeSample(std::span<const data::GlobalBatch> steps,
                                        int32_t unknown_id);

// The share of a batch of this shape that an average step's tokens fill; 1 for no steps.
double FillOf(std::span<const data::GlobalBatch> steps, const models::BatchShape& shape);

}  // namespace pentad::jobs
