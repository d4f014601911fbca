#pragma once

#include "backends/cpu/lower/builder.h"
#include "graph/composites/backward.h"
#include "graph/composites/dropout.h"
#include "kernels/distance_bias.h"
#include "kernels/dropout_mask.h"

// Each function adds the steps for one node.
namespace pentad::cpu {

// A node and its place in the graph.
struct Site {
  const Node& node;
  int index;

  Port in(int slot) const { return node.inputs[slot]; }
  Port out(int output = 0) const { return {index, output}; }

  // For a Backward node.
  template <typename OpType>
  const OpType& forward() const {
    return static_cast<const OpType&>(*node.as<BackwardOp>().forward);
  }
  Port output_gradient() const { return node.inputs.back(); }
  // Empty if that input's gradient is not wanted.
  Port gradient_of(int slot) const {
    const std::vector<int>& wanted = node.as<BackwardOp>().wanted;
    for (int output = 0; output < std::ssize(wanted); ++output) {
      if (wanted[output] == slot) return out(output);
    }
    return {};
  }
};

inline kernels::DropoutMask MaskOf(const DropoutRule& rule, const uint32_t* keys) {
  return {keys, rule.salt, rule.threshold(), static_cast<float>(rule.kept_scale())};
}

inline kernels::DistanceBias BiasShape(const Builder& builder, Port bias) {
  if (!bias) return {};
  return {nullptr, builder.dims(bias)[0].size / 2, builder.dims(bias)[1].size};
}

// All but the last.
inline Dims OuterDims(const Dims& dims) { return {dims.begin(), dims.end() - 1}; }

// With few rows the time goes into reading weights and caches, so each thread reads only a share.
inline bool HasFewRows(const Builder& builder, int64_t rows) {
  constexpr int64_t kFewRowsPerThread = 32;
  return rows <= kFewRowsPerThread * builder.threads();
}

// For a step whose operands were taken by rows: each task may then touch them all.
inline void MakeTasks(Step& step, int64_t tasks) {
  step.kind = Step::kTasks;
  step.tasks = tasks;
  for (Access& read : step.reads) read.row_size = 0;
  step.writes[0].row_size = 0;
}

// For Step::flops.
inline std::function<double(const Frame&)> ProductFlops(const Rows& rows,
                                                        int64_t multiply_adds_per_row) {
  return [=](const Frame& frame) {
    return 2 * static_cast<double>(frame.Count(rows)) * static_cast<double>(multiply_adds_per_row);
  };
}

// elementwise.cc
void LowerElementwise(Builder& builder, const Site& site);
void LowerConvert(Builder& builder, const Site& site);

// repeated_operands.cc. Lowers an elementwise node without making the Broadcast that it reads, if
// it can.
bool TryLowerWithRepeatedOperand(Builder& builder, const Site& site);

// indexing.cc
void LowerIota(Builder& builder, const Site& site);
void LowerBroadcast(Builder& builder, const Site& site);
void LowerReshape(Builder& builder, const Site& site);
void LowerGather(Builder& builder, const Site& site);
void LowerScatter(Builder& builder, const Site& site);

// reduce.cc
void LowerReduce(Builder& builder, const Site& site);
void LowerLogSumExp(Builder& builder, const Site& site);
void LowerTopK(Builder& builder, const Site& site);

// dot.cc. A product that takes an addend computes the Add after it at no cost.
bool DotTakesAddend(const Graph& graph, const Node& dot);
void LowerDot(Builder& builder, const Node& dot, Port addend, Port result);
// The row that `addend` repeats, if it is a bias.
Port BiasOf(const Graph& graph, Port addend, const Dims& row);
// Whether it maps rows to the last axis of its result with a matrix, and how that is packed.
bool DotIsProjection(const Graph& graph, const Node& dot);
Packing WeightPackingOf(const Builder& builder, const Node& dot);

// ranking.cc. A projection with the TopK and the LogSumExp of its logits, which are never whole.
struct LogitChange {
  Port bias;  // Over the words. If there is none, the logits are capped.
  float cap = 0;
};
void LowerRanking(Builder& builder, const Node& dot, const std::vector<LogitChange>& changes,
                  const Site& top_k, Port log_sum_exp);

// routed_dot.cc
void LowerRoutedDot(Builder& builder, const Site& site);
void LowerRoutedOuter(Builder& builder, const Site& site);

// norm.cc
void LowerNorm(Builder& builder, const Site& site);
void LowerNormBackward(Builder& builder, const Site& site);

// activation.cc
void LowerDropout(Builder& builder, const Site& site);
void LowerActivation(Builder& builder, const Site& site);
void LowerActivationBackward(Builder& builder, const Site& site);
void LowerReluGradient(Builder& builder, const Site& site);
void LowerSoftCap(Builder& builder, const Site& site);

// attention.cc
bool AttentionIsOverDeclaredSegments(const Graph& graph, const Node& node);
void LowerAttention(Builder& builder, const Site& site);
void LowerAttentionBackward(Builder& builder, const Site& site);
void LowerRotary(Builder& builder, const Site& site);

// cached_attention.cc
void LowerCachedAttention(Builder& builder, const Site& site);

// projection_loss.cc. The backward kernel also yields the losses, at `losses` unless it is empty.
void LowerProjectionLoss(Builder& builder, const Site& site);
void LowerProjectionLossBackward(Builder& builder, const Site& site, Port losses);

// adam.cc
void LowerAdamUpdate(Builder& builder, const Site& site);

// orthogonalize.cc
void LowerOrthogonalize(Builder& builder, const Site& site);

}  // namespace pentad::cpu
