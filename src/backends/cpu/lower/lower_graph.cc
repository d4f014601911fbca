#include "backends/cpu/lower/builder.h"

#include <algorithm>

#include "backends/cpu/lower/collectives.h"
#include "backends/cpu/lower/ops.h"
#include "base/error.h"
#include "graph/composites/projection_loss.h"
#include "graph/composites/soft_cap.h"
#include "graph/passes.h"

namespace pentad::cpu {
namespace {

OpKind ForwardKind(const Node& node) { return ForwardOp(node).kind(); }

bool HasKernel(const Graph& graph, const Node& node) {
  switch (ForwardKind(node)) {
    case OpKind::kDropout:
      return node.as<DropoutOp>().shared_axes.empty();
    case OpKind::kAttention:
      return AttentionIsOverDeclaredSegments(graph, node);
    case OpKind::kProjectionLoss:
      return node.kind() != OpKind::kBackward ||
             std::ranges::count(node.as<BackwardOp>().wanted, ProjectionLossOp::kBias) == 0;
    case OpKind::kBarrier:
      return false;
    default:
      return true;
  }
}

Origin OriginOf(const Node& node) {
  const std::string op(NameOf(ForwardKind(node)));
  return {node.kind() == OpKind::kBackward ? op + " gradient" : op, node.layer};
}

void RequireSinglePrecision(const Node& node) {
  for (const Type& type : node.types) {
    if (type.dtype != DType::kF64) continue;
    throw InputError(
        "{} in {} gives {}, but the cpu back end has no f64. Use f32, or --backend reference.",
        NameOf(node.kind()), node.layer, Describe(type));
  }
}

class GraphLowering {
 public:
  GraphLowering(const Graph& graph, Builder& builder)
      : graph_(graph),
        builder_(builder),
        live_(LiveNodes(graph)),
        done_(graph.size()),
        collectives_(builder, live_) {
    for (int index = 0; index < graph.size(); ++index) {
      if (!live_[index]) continue;
      RequireSinglePrecision(graph.node(index));
      for (const Port input : graph.node(index).inputs) ++uses_[input];
    }
    for (const auto& [name, port] : graph.outputs()) ++uses_[port];
    for (const auto& [name, port] : graph.assignments()) ++uses_[port];
  }

  void Run() {
    PairProjectionsWithRankings();
    PairProductsWithSums();
    const std::vector<bool> after_loss = PairLossesWithGradients();
    for (const bool late : {false, true}) {
      for (int index = 0; index < graph_.size(); ++index) {
        if (!live_[index] || done_[index] || after_loss[index] != late) continue;
        Lower(index);
        const auto fused = products_.find(index);
        collectives_.StartSumsOf(fused != products_.end() ? fused->second.result.node : index);
      }
    }
    collectives_.AwaitAll();
  }

 private:
  struct RankingNodes {
    int dot, log_sum_exp;
    std::vector<LogitChange> changes;
  };
  struct ProductAndSum {
    int dot;
    Port addend, result;
  };

  void PairProductsWithSums() {
    for (int index = 0; index < graph_.size(); ++index) {
      const Node& add = graph_.node(index);
      if (!live_[index] || done_[index] || add.kind() != OpKind::kAdd) continue;
      for (const int side : {1, 0}) {
        const Port product = add.inputs[side], addend = add.inputs[1 - side];
        const Node& dot = graph_.node(product);
        if (dot.kind() != OpKind::kDot || uses_[product] != 1 || !DotTakesAddend(graph_, dot)) {
          continue;
        }
        // Accumulating into a variable happens at once, so that the product is never held.
        const bool at_once = graph_.node(addend).kind() == OpKind::kVariable;
        products_[at_once ? product.node : index] = {product.node, addend, {index, 0}};
        done_[at_once ? index : product.node] = true;
        break;
      }
    }
  }

  // Decoding wants only the best logits and their log-sum-exp.
  void PairProjectionsWithRankings() {
    std::map<Port, int> top_k_of;
    for (int index = 0; index < graph_.size(); ++index) {
      const Node& node = graph_.node(index);
      if (!live_[index] || node.inputs.empty()) continue;
      const Port logits = node.inputs[0];
      if (node.kind() == OpKind::kTopK) top_k_of[logits] = index;
      if (node.kind() == OpKind::kLogSumExp && top_k_of.contains(logits) && uses_[logits] == 2)
        PairRanking(logits, top_k_of[logits], index);
    }
  }

  // Biases and a cap may stand between the projection and its ranking.
  void PairRanking(Port logits, int top_k, int log_sum_exp) {
    std::vector<LogitChange> changes;
    std::vector<int> fused = {log_sum_exp, logits.node};
    for (; graph_.node(logits).kind() != OpKind::kDot; fused.push_back(logits.node)) {
      const Node& node = graph_.node(logits);
      LogitChange change;
      if (node.kind() == OpKind::kSoftCap)
        change.cap = static_cast<float>(node.as<SoftCapOp>().cap);
      if (node.kind() == OpKind::kAdd)
        change.bias = BiasOf(graph_, node.inputs[1], {node.types[0].dims.back()});
      if ((!change.bias && change.cap == 0) || uses_[node.inputs[0]] != 1) return;
      changes.insert(changes.begin(), change);
      logits = node.inputs[0];
    }
    if (!DotIsProjection(graph_, graph_.node(logits))) return;
    rankings_[top_k] = {logits.node, log_sum_exp, changes};
    for (const int index : fused) done_[index] = true;
  }

  // One pass over the logits gives a loss and its gradients, unless they depend on that loss.
  // Returns which nodes use a loss; they are lowered last, after the kernels that make it.
  std::vector<bool> PairLossesWithGradients() {
    std::vector<bool> after_loss(graph_.size());
    std::map<const Op*, int> losses;
    for (int index = 0; index < graph_.size(); ++index) {
      const Node& node = graph_.node(index);
      if (!live_[index]) continue;
      for (const Port input : node.inputs) {
        if (input &&
            (after_loss[input.node] || graph_.node(input).kind() == OpKind::kProjectionLoss)) {
          after_loss[index] = true;
        }
      }
      if (after_loss[index] || ForwardKind(node) != OpKind::kProjectionLoss) continue;
      if (node.kind() == OpKind::kProjectionLoss) {
        losses[node.op.get()] = index;
      } else if (auto loss = losses.extract(node.as<BackwardOp>().forward.get())) {
        losses_[index] = {loss.mapped(), 0};
        done_[loss.mapped()] = true;
      }
    }
    return after_loss;
  }

  void Lower(int index) {
    for (const Port input : graph_.node(index).inputs) collectives_.Await(input);
    if (const auto fused = products_.find(index); fused != products_.end()) {
      const auto& [dot, addend, result] = fused->second;
      for (const Port input : graph_.node(dot).inputs) collectives_.Await(input);
      builder_.SetOrigin(OriginOf(graph_.node(dot)));
      return LowerDot(builder_, graph_.node(dot), addend, result);
    }
    const Site site{graph_.node(index), index};
    if (const auto fused = rankings_.find(index); fused != rankings_.end()) {
      const auto& [dot, log_sum_exp, changes] = fused->second;
      for (const Port input : graph_.node(dot).inputs) collectives_.Await(input);
      builder_.SetOrigin({"Dot with TopK", graph_.node(dot).layer});
      return LowerRanking(builder_, graph_.node(dot), changes, site, {log_sum_exp, 0});
    }
    builder_.SetOrigin(OriginOf(site.node));
    switch (site.node.kind()) {
      case OpKind::kInput:
      case OpKind::kVariable:
      case OpKind::kConstant:
        return;
      case OpKind::kIota:
        return LowerIota(builder_, site);
      case OpKind::kConvert:
        return LowerConvert(builder_, site);
      case OpKind::kBroadcast:
        return LowerBroadcast(builder_, site);
      case OpKind::kStopGradient:
      case OpKind::kReshape:
        return LowerReshape(builder_, site);
      case OpKind::kReduceSum:
      case OpKind::kReduceMax:
        return LowerReduce(builder_, site);
      case OpKind::kDot:
        return LowerDot(builder_, site.node, {}, site.out());
      case OpKind::kGather:
        return LowerGather(builder_, site);
      case OpKind::kScatter:
        return LowerScatter(builder_, site);
      case OpKind::kTopK:
        return LowerTopK(builder_, site);
      case OpKind::kCollective:
        return collectives_.Lower(index);
      case OpKind::kRoutedDot:
        return LowerRoutedDot(builder_, site);
      case OpKind::kRoutedOuter:
        return LowerRoutedOuter(builder_, site);
      case OpKind::kNorm:
        return LowerNorm(builder_, site);
      case OpKind::kDropout:
        return LowerDropout(builder_, site);
      case OpKind::kActivation:
        return LowerActivation(builder_, site);
      case OpKind::kReluGradient:
        return LowerReluGradient(builder_, site);
      case OpKind::kSoftCap:
        return LowerSoftCap(builder_, site);
      case OpKind::kRotary:
        return LowerRotary(builder_, site);
      case OpKind::kLogSumExp:
        return LowerLogSumExp(builder_, site);
      case OpKind::kAttention:
        return LowerAttention(builder_, site);
      case OpKind::kCachedAttention:
        return LowerCachedAttention(builder_, site);
      case OpKind::kProjectionLoss:
        return LowerProjectionLoss(builder_, site);
      case OpKind::kAdamUpdate:
        return LowerAdamUpdate(builder_, site);
      case OpKind::kOrthogonalize:
        return LowerOrthogonalize(builder_, site);
      case OpKind::kBackward:
        return LowerBackward(site);
      default:
        return LowerElementwise(builder_, site);
    }
  }

  void LowerBackward(const Site& site) {
    switch (ForwardKind(site.node)) {
      case OpKind::kNorm:
        return LowerNormBackward(builder_, site);
      case OpKind::kActivation:
        return LowerActivationBackward(builder_, site);
      case OpKind::kAttention:
        return LowerAttentionBackward(builder_, site);
      case OpKind::kProjectionLoss:
        return LowerProjectionLossBackward(builder_, site, losses_[site.index]);
      default:
        throw Error("the gradient of {} in {} has no cpu kernel", NameOf(ForwardKind(site.node)),
                    site.node.layer);
    }
  }

  const Graph& graph_;
  Builder& builder_;
  const std::vector<bool> live_;
  std::vector<bool> done_;  // Computed by another node's kernel.
  CollectiveLowering collectives_;
  std::map<Port, int> uses_;
  std::map<int, ProductAndSum> products_;
  std::map<int, Port> losses_;
  std::map<int, RankingNodes> rankings_;
};

}  // namespace

Program LowerGraph(const Graph& graph, const LoweringOptions& options) {
  const std::unique_ptr<Graph> supported = DecomposeComposites(graph, HasKernel);
  Builder builder(*supported, options);
  GraphLowering(*supported, builder).Run();
  return builder.Finish();
}

}  // namespace pentad::cpu
