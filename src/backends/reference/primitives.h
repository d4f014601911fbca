#pragma once

#include <vector>

#include "graph/graph.h"

namespace pentad::reference {

// A double holds every element type exactly.
struct Array {
  Type type;
  std::vector<double> elements;
};

// The outputs of a primitive other than an input, variable or constant, rounded to their types.
std::vector<Array> Evaluate(const Node& node, const std::vector<const Array*>& inputs);

}  // namespace pentad::reference
