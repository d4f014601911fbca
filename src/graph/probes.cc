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
  std::map<Port, int> probe_of;
  const auto observe = [&](const Node& node, const Values& results) {
    const OpKind kind = node.kind();
    if (kind == OpKind::kBroadcast || kind == OpKind::kReshape || kind == OpKind::kConstant) return;
    for (const Value& result : results) {
      if (!IsFloat(result.dtype())) continue;
      Value seen = result;
      bool is_per_token = graph.paddings().empty();
      // What padding holds is each back end's own affair.
      for (const Port ids : graph.paddings()) {
        if (!StartsWith(result.dims(), graph.type(ids).dims)) continue;
        is_per_token = true;
        const auto& source = graph.node(ids).as<NamedSourceOp>();
        seen = Select(Less(0, result.graph().Input(source.name, source.type)), result, 0);
      }
      // A sum may cancel to mere rounding, as the gradient of a key's bias does. So it is judged by
      // its terms, and what is made of such sums alone is judged where it meets the tokens again.
      int yardstick = probe_of[result.port()] = static_cast<int>(probed_.size());
      if (kind == OpKind::kReduceSum) {
        const auto terms = probe_of.find(result.graph().node(result.port()).inputs[0]);
        if (terms != probe_of.end()) yardstick = terms->second;
      } else if (!is_per_token && dynamic_cast<const ElementwiseOp*>(node.op.get()) != nullptr) {
        yardstick = -1;
      }
      probed_.push_back({result.port().node, yardstick});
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
      return DescribeNode(*graph_, probed_[probe].node);
  }
  return std::nullopt;
}

std::optional<std::string> ProbedGraph::FirstDifference(const TensorMap& a, const TensorMap& b,
                                                        double tolerance) const {
  for (size_t probe = 0; probe < probed_.size(); ++probe) {
    const int yardstick = probed_[probe].yardstick;
    if (yardstick < 0) continue;
    const double size = std::max(Reading(a, "size", yardstick), Reading(b, "size", yardstick));
    const double gap = std::max(std::abs(Reading(a, "size", probe) - Reading(b, "size", probe)),
                                std::abs(Reading(a, "sum", probe) - Reading(b, "sum", probe)));
    if (gap <= tolerance * size) continue;
    return fmt::format("{}\n  They differ there by {:.1e} of its size.",
                       DescribeNode(*graph_, probed_[probe].node), gap / size);
  }
  return std::nullopt;
}

}  // namespace pentad
