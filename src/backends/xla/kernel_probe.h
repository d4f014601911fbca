#pragma once

#include <functional>

#include "graph/graph.h"
#include "tensor/tensor.h"

namespace pentad::xla {

// Runs a graph in bf16, with the fused kernels or without.
using ProbeRunner = std::function<TensorMap(const Graph&, const TensorMap& inputs, bool fused)>;

// The call to a kernel is XLA's private interface, so small attentions, experts and their gradients
// are tried both ways before any model relies on it. Returns what went wrong, or nothing.
std::string ProbeFusedKernels(const ProbeRunner& run);

}  // namespace pentad::xla
