#pragma once

#include "app/interchange/model_source.h"
#include "backends/cpu/packed_weights.h"
#include "models/model.h"

// What can be done to a model's weights on the way to a back end or another folder.
namespace pentad::app {

// The forms in which the cpu back end decodes with the model's weights.
cpu::PackedShapes DecodingShapesOf(const models::Model& model, bool quantize);

// The newest `count` checkpoints of a directory, up to the step in `options`, as one whose weights
// are their mean. It has no optimiser state.
LazyModel OpenAverage(const std::string& location, OpenOptions options, int64_t count);

}  // namespace pentad::app
