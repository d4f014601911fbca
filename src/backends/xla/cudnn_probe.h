#pragma once

#include <functional>
#include <string>

#include "graph/graph.h"

namespace pentad::xla {

// Runs a graph in bf16, with cuDNN's attention or without.
using ProbeRunner = std::function<TensorMap(const Graph&, const TensorMap& inputs, bool cudnn)>;

// The custom calls are XLA's private interface, so a small attention and its gradients are tried
// both ways before any model relies on them. Returns what went wrong, or nothing.
std::string ProbeCudnnAttention(const ProbeRunner& run);

}  // namespace pentad::xla
