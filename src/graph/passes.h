#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "graph/graph.h"

namespace pentad {

// For each node, whether an output or an assignment needs it.
std::vector<bool> LiveNodes(const Graph& graph);

using NodeFilter = std::function<bool(const Graph&, const Node&)>;

// A copy without dead nodes in which every composite that `keep` turns down is replaced by its
// decomposition, again and again until none is left.
std::unique_ptr<Graph> DecomposeComposites(const Graph& graph, const NodeFilter& keep);

}  // namespace pentad
