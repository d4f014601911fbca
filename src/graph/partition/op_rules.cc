#include "graph/partition/op_rules.h"

#include <algorithm>

#include "base/error.h"
#include "graph/axes.h"
#include "graph/composites/activation.h"
#include "graph/composites/attention.h"
#include "graph/primitives.h"

namespace pentad {
namespace {

bool IsExpertAxis(const std::string& name) {
  return name == axis::kExpert || name == axis::kExpertGroup;
}

// The axes that the op's kernel must see all of.
Axes WholeAxes(const Graph& graph, const Node& node) {
  Axes whole;
  switch (ForwardOp(node).kind()) {
    case OpKind::kProjectionLoss:
      return AxesOf(graph.type(node.inputs[1]).dims);
    case OpKind::kNorm:
    case OpKind::kLogSumExp:
    case OpKind::kTopK:
      return {graph.type(node.inputs[0]).dims.back().axis};
    case OpKind::kOrthogonalize:
      return AxesOf({node.types[0].dims.end() - 2, node.types[0].dims.end()});
    case OpKind::kScatter:
      return node.as<ScatterOp>().mode == ScatterMode::kReplace
                 ? AxesOf(graph.type(node.inputs[1]).dims)
                 : whole;
    default:
      // A slice of the counter is one run only if it is a slice of its first axis.
      whole = AxesOf(DropoutUseOf(graph, node).counted);
      return whole.empty() ? whole : Axes(whole.begin() + 1, whole.end());
  }
}

Dims SplittableDims(const Graph& graph, const Node& node) {
  Dims dims;
  for (const Port input : node.inputs) {
    if (input) dims = Union(dims, graph.type(input).dims);
  }
  return Without(dims, WholeAxes(graph, node));
}

// Tokens stay where the largest operand has them, and only weights follow the ZeRO split.
Spread DataSpread(const Node& node, const Dims& dims, const std::vector<Holding>& operands,
                  int devices) {
  const bool routes = node.kind() == OpKind::kRoutedDot || node.kind() == OpKind::kRoutedOuter;
  if (routes && CanSplit(dims, axis::kExpertGroup, devices)) {
    return Spread::Split(axis::kExpertGroup);
  }
  // In one group, the tokens stay and the experts' weights come to them.
  if (routes && CanSplit(dims, axis::kBatch, devices)) return Spread::Split(axis::kBatch);
  const Holding* largest = nullptr;
  bool follows_zero = false;
  for (const Holding& operand : operands) {
    const std::string& split = operand.sharding[kDataAxis].axis;
    if (!CanSplit(dims, split, devices)) continue;
    follows_zero |= split == axis::kEmbed;
    if (split != axis::kEmbed && (largest == nullptr || operand.elements > largest->elements)) {
      largest = &operand;
    }
  }
  if (largest != nullptr) return largest->sharding[kDataAxis];
  if (CanSplit(dims, axis::kBatch, devices)) return Spread::Split(axis::kBatch);
  return follows_zero ? Spread::Split(axis::kEmbed) : Spread{};
}

// What an op's choice means for one value. `otherwise` is for one that lacks the axis.
Spread SpreadOf(const Dims& dims, const Spread& choice, Spread::Kind otherwise) {
  if (choice.kind != Spread::kSplit) return choice;
  for (const Dim& dim : dims) {
    if (dim.axis == choice.axis || (IsExpertAxis(dim.axis) && IsExpertAxis(choice.axis))) {
      return Spread::Split(dim.axis);
    }
  }
  return {otherwise};
}

// Terms are added before they are sent, so that one collective serves them all.
bool AddsTerms(const Node& node, const std::vector<Holding>& operands, MeshAxis along) {
  const auto is_term = [&](const Holding& x) { return x.sharding[along].kind == Spread::kPartial; };
  return node.kind() == OpKind::kAdd && std::ranges::any_of(operands, is_term) &&
         (node.types[0].dims.empty() || std::ranges::all_of(operands, [&](const Holding& x) {
            return is_term(x) || x.is_zeros;
          }));
}

// The table is held as the result is. Rows that are terms are added to it as terms.
void PlanScatter(const Node& node, const Sharding& rows, OpPlan& plan) {
  for (const MeshAxis along : kMeshAxes) {
    if (node.as<ScatterOp>().mode == ScatterMode::kAdd && rows[along].kind == Spread::kPartial &&
        plan.outputs[0][along] == Spread{}) {
      plan.inputs[2][along] = plan.outputs[0][along] = rows[along];
    }
  }
  plan.inputs[0] = plan.outputs[0];
}

// A slice stays one if some axis of the result starts at the same stride.
OpPlan PlanReshape(const Dims& from, const Dims& to, const Sharding& held, const Mesh& mesh) {
  OpPlan plan{{held}, {held}};
  for (const MeshAxis along : kMeshAxes) {
    if (held[along].kind != Spread::kSplit) continue;
    const int64_t before =
        ElementCount(Dims(from.begin(), from.begin() + IndexOf(from, held[along].axis)));
    plan.inputs[0][along] = plan.outputs[0][along] = {};
    int64_t passed = 1;
    for (const Dim& dim : to) {
      if (passed == before && dim.size % SizeAlong(mesh, along) == 0) {
        plan.inputs[0][along] = held[along];
        plan.outputs[0][along] = Spread::Split(dim.axis);
      }
      passed *= dim.size;
    }
  }
  return plan;
}

}  // namespace

bool RunsOnShards(const Graph& graph, const Node& node, const Mesh& mesh) {
  const OpKind kind = ForwardOp(node).kind();
  if (kind == OpKind::kOrthogonalize) return mesh.model == 1;
  if (kind != OpKind::kProjectionLoss && kind != OpKind::kLogSumExp) return true;
  const Port over_vocabulary = node.inputs[kind == OpKind::kProjectionLoss ? 1 : 0];
  return !CanSplit(graph.type(over_vocabulary).dims, axis::kVocab, mesh.model);
}

OpPlan PlanOp(const Graph& graph, const Node& node, const std::vector<Holding>& operands,
              const Mesh& mesh) {
  if (node.kind() == OpKind::kCollective) {
    throw Error("{} has a collective of its own, so it cannot be spread over a mesh", node.layer);
  }
  if (node.kind() == OpKind::kReshape) {
    return PlanReshape(graph.type(node.inputs[0]).dims, node.types[0].dims, operands[0].sharding,
                       mesh);
  }
  OpPlan plan{std::vector<Sharding>(operands.size()), std::vector<Sharding>(node.types.size())};
  if (node.kind() == OpKind::kBarrier) {
    for (size_t i = 0; i < operands.size(); ++i)
      plan.inputs[i] = plan.outputs[i] = operands[i].sharding;
    return plan;
  }
  const Dims dims = SplittableDims(graph, node);
  for (const MeshAxis along : kMeshAxes) {
    const Spread choice = AddsTerms(node, operands, along) ? Spread{Spread::kPartial}
                          : along == kDataAxis ? DataSpread(node, dims, operands, mesh.data)
                                               : ModelSpread(dims, mesh);
    // Every op that loses an axis sums over it, or takes a maximum, which the caller sees to.
    for (size_t i = 0; i < node.types.size(); ++i) {
      plan.outputs[i][along] = SpreadOf(node.types[i].dims, choice, Spread::kPartial);
    }
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!node.inputs[i]) continue;
      plan.inputs[i][along] = SpreadOf(graph.type(node.inputs[i]).dims, choice, Spread::kWhole);
    }
  }
  if (node.kind() == OpKind::kScatter) PlanScatter(node, operands[2].sharding, plan);
  return plan;
}

DropoutUse DropoutUseOf(const Graph& graph, const Node& node) {
  const Op& op = ForwardOp(node);
  DropoutUse use;
  Axes shared;
  if (op.kind() == OpKind::kDropout) {
    use = {&static_cast<const DropoutOp&>(op).rule, 1};
    shared = static_cast<const DropoutOp&>(op).shared_axes;
  } else if (op.kind() == OpKind::kActivation) {
    use = {&static_cast<const ActivationOp&>(op).dropout, 1};
  } else if (op.kind() == OpKind::kAttention) {
    use = {&static_cast<const AttentionOp&>(op).options.dropout, AttentionOp::kDropoutKeys};
    shared = {graph.type(node.inputs[0]).dims.back().axis};
  }
  if (use.rule == nullptr || !node.inputs[use.keys]) return {};
  use.counted = Without(Without(graph.type(node.inputs[0]).dims, shared),
                        AxesOf(graph.type(node.inputs[use.keys]).dims));
  return use;
}

}  // namespace pentad
