#pragma once

#include "gin/registry.h"

// The names of T5X, seqio and Optax that gin files may use.
namespace pentad::app::t5x {

inline constexpr const char* kTrain = "t5x.train.train";
inline constexpr const char* kEvaluate = "t5x.eval.evaluate";
inline constexpr const char* kInfer = "t5x.infer.infer";
inline constexpr const char* kScalableNetwork = "t5x.examples.scalable_t5.network";

void Register(gin::Registry& registry);

}  // namespace pentad::app::t5x
