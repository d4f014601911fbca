#pragma once

#include <string>

#include "graph/graph.h"

namespace pentad {

// "Dot in encoder/layers_0/mlp/wi", or "the gradient of Norm in ...".
std::string NameNode(const Node& node);
// That, and a line for each input's type and for the result's.
std::string DescribeNode(const Graph& graph, int index);

}  // namespace pentad
