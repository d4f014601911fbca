#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "graph/graph.h"

namespace pentad {

// For each node, whether an output or an assignment needs it.
std::vector<bool> LiveNodes(const Graph& graph);

// What a copy of a graph does differently. Any may be left out.
struct Rewriting {
  // Builds what stands for a node from the copies of its inputs, or gives nothing to keep it.
  std::function<Values(const Node&, const Values& inputs)> replace = {};
  // Sees each node's results in the copy as soon as they are there.
  std::function<void(const Node&, const Values& results)> observe = {};
  // Whether the copy has the outputs and the assignments.
  bool keeps_results = true;
};

// A copy without dead nodes.
std::unique_ptr<Graph> Rewrite(const Graph& graph, const Rewriting& rewriting);

using NodeFilter = std::function<bool(const Graph&, const Node&)>;

// A copy in which every composite that `keep` turns down is replaced by its decomposition, again
// and again until none is left.
std::unique_ptr<Graph> DecomposeComposites(const Graph& graph, const NodeFilter& keep);

}  // namespace pentad
