#pragma once

#include <optional>
#include <string>
#include <vector>

#include "train/trainer.h"

// Finding where a step goes wrong. Each takes the step again, and changes nothing. On a mesh, every
// process must call them.
namespace pentad::train {

// The first op that gives a NaN or an infinity, with its layer and shapes.
std::optional<std::string> FirstNotFinite(const Trainer& trainer, int64_t step,
                                          const data::GlobalBatch& batch);

// The inputs of this process's examples whose loss is not finite or, if they have none, the
// targets.
std::vector<std::vector<int32_t>> ExamplesNotFinite(const Trainer& trainer, int64_t step,
                                                    const data::GlobalBatch& batch);

// The first op at which two back ends part on a step's first micro-batch. The trainers must have
// one model and the same weights.
std::optional<std::string> FirstDifference(const Trainer& a, const Trainer& b,
                                           const data::GlobalBatch& batch, double tolerance);

}  // namespace pentad::train
