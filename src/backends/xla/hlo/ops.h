#pragma once

#include "backends/xla/hlo/module.h"
#include "backends/xla/hlo/writer.h"
#include "graph/graph.h"

// Each Write function gives the StableHLO of one node.
namespace pentad::xla {

struct HloSite {
  const Graph& graph;
  const Node& node;
  const HloValues& inputs;
  const ModuleOptions& options;

  const Dims& dims(int slot) const { return graph.type(node.inputs[slot]).dims; }
  HloType result(int output = 0) const { return HloType::Of(node.types[output]); }
};

// For an op that only this back end's rewrites make.
struct WritesItself {
  virtual ~WritesItself() = default;
  virtual HloValues Write(HloWriter& hlo, const HloSite& site) const = 0;

  static const WritesItself* Of(const Node& node) {
    return dynamic_cast<const WritesItself*>(node.op.get());
  }
};

// primitives.cc
HloValues WritePrimitive(HloWriter& hlo, const HloSite& site);

// collectives.cc
HloValue WriteCollective(HloWriter& hlo, const HloSite& site);

// indexing.cc. An index out of range gives zeros.
HloValue WriteGather(HloWriter& hlo, const HloValue& table, const HloValue& indices);
HloValue WriteScatter(HloWriter& hlo, const HloSite& site);

}  // namespace pentad::xla
