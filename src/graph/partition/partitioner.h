#pragma once

#include <functional>
#include <memory>

#include "graph/partition/sharding.h"

namespace pentad {

// Where and how the devices keep a variable of the whole graph.
struct VariableHome {
  std::string name;
  Sharding sharding;
};
using VariableHomes = std::function<VariableHome(const std::string& name, const Type& type)>;

// The one graph that every device of a mesh runs, on its own parts and with the collectives that
// join them, to do what `graph` does. Inputs and outputs have BatchSharding.
std::unique_ptr<Graph> Partition(const Graph& graph, const Mesh& mesh, int first_device,
                                 const VariableHomes& homes);

}  // namespace pentad
