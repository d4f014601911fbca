#pragma once

#include "backends/cpu/program.h"
#include "runtime/backend.h"

namespace pentad::cpu {

// Chooses a kernel for each op, decomposing the composites that have none.
Program LowerGraph(const Graph& graph, const CompileOptions& options, int threads);

}  // namespace pentad::cpu
