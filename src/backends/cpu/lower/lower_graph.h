#pragma once

#include "backends/cpu/lower/builder.h"
#include "backends/cpu/program.h"

namespace pentad::cpu {

// Chooses a kernel for each op, decomposing the composites that have none.
Program LowerGraph(const Graph& graph, const LoweringOptions& options);

}  // namespace pentad::cpu
