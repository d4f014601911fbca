#pragma once

#include "backends/xla/hlo/module.h"
#include "backends/xla/hlo/writer.h"
#include "graph/graph.h"

// Each function writes the StableHLO of one node.
namespace pentad::xla {

struct HloSite {
  const Graph& graph;
  const Node& node;
  const HloValues& inputs;
  const ModuleOptions& options;

  const Dims& dims(int slot) const { return graph.type(node.inputs[slot]).dims; }
  HloType result(int output = 0) const { return HloType::Of(node.types[output]); }
};

// primitives.cc
HloValues WritePrimitive(HloWriter& hlo, const HloSite& site);

// collectives.cc
HloValue WriteCollective(HloWriter& hlo, const HloSite& site);

}  // namespace pentad::xla
