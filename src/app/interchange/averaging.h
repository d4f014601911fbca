#pragma once

#include "app/interchange/model_source.h"

namespace pentad::app {

// The newest `count` checkpoints of a directory, up to the step in `options`, as one whose weights
// are their mean. It has no optimiser state.
LazyModel OpenAverage(const std::string& location, OpenOptions options, int64_t count);

}  // namespace pentad::app
