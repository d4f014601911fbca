#include "graph/probes.h"

#include <fmt/format.h>

#include <cmath>

#include "graph/describe.h"
#include "graph/passes.h"
#include "graph/primitives.h"

namespace pentad {
namespace {

// So that a sum of finite values stays finite.
constexpr double kProbeScale = 0x1p-32;

double Reading(const TensorMap& outputs, const char* kind, size_t probe) {
  return outputs.at(fmt::format("{}/{}", kind, probe)).ToDoubles()[0] / kProbeScale;
}

}  // namespace

ProbedGraph::ProbedGraph(const Graph& graph) {
  const auto observe = [&](const Node& node, const Values& results) {
    const OpKind kind = node.kind();
    if (kind == OpKind::kBroadcast || kind == OpKind::kReshape || kind == OpKind::kConstant) return;
    for (const Value& result : results) {
      if (!IsFloat(result.dtype())) continue;
      Value seen = result;
      // What padding holds is each back end's own affair.
      for (const Port ids : graph.paddings()) {
        if (!StartsWith(result.dims(), graph.type(ids).dims)) continue;
        const auto& source = graph.node(ids).as<NamedSourceOp>();
        seen = Select(Less(0, result.graph().Input(source.name, source.type)), result, 0);
      }
      probed_.push_back(result.port().node);
      Probe(seen);
    }
  };
  graph_ = Rewrite(graph, {.observe = observe, .keeps_results = false});
}

void ProbedGraph::Probe(const Value& value) {
  const Value scaled = value * kProbeScale;
  value.graph().Output(fmt::format("sum/{}", probed_.size() - 1), SumAll(scaled));
  value.graph().Output(fmt::format("size/{}", probed_.size() - 1),
                       SumAll(Maximum(scaled, -scaled)));
}

std::optional<std::string> ProbedGraph::FirstNotFinite(const TensorMap& outputs) const {
  for (size_t probe = 0; probe < probed_.size(); ++probe) {
    if (!std::isfinite(Reading(outputs, "sum", probe)))
      return DescribeNode(*graph_, probed_[probe]);
  }
  return std::nullopt;
}

std::optional<std::string> ProbedGraph::FirstDifference(const TensorMap& a, const TensorMap& b,
                                                        double tolerance) const {
  for (size_t probe = 0; probe < probed_.size(); ++probe) {
    // Some gradients are zero in theory, and rounding alone in practice.
    constexpr double kNoise = 1e-7;
    const Type& type = graph_->node(probed_[probe]).types[0];
    const double size = std::max(Reading(a, "size", probe), Reading(b, "size", probe));
    const double gap = std::max(std::abs(Reading(a, "size", probe) - Reading(b, "size", probe)),
                                std::abs(Reading(a, "sum", probe) - Reading(b, "sum", probe)));
    if (gap <= tolerance * (size + kNoise * static_cast<double>(ElementCount(type.dims)))) continue;
    return fmt::format("{}\n  They differ there by {:.1e} of its size.",
                       DescribeNode(*graph_, probed_[probe]), gap / size);
  }
  return std::nullopt;
}

}  // namespace pentad
