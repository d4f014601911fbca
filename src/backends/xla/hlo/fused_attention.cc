#include <numbers>

#include "backends/xla/hlo/ops.h"
#include "backends/xla/hlo/rewrites.h"
#include "backends/xla/triton/attention.h"
#include "graph/autodiff.h"
#include "graph/composites/attention.h"
#include "graph/composites/attention_weights.h"
#include "graph/composites/cached_attention.h"
#include "graph/passes.h"
#include "graph/primitives.h"

namespace pentad::xla {
namespace {

using Plain = AttentionOp;

// The kernels' operands: the five of an AttentionSide for the queries and for the keys, the values
// and, for the gradients, the output's.
struct FusedAttentionOp : Op, WritesItself {
  enum Slot { kQueries = 0, kKeys = 5, kValues = 10, kGradient };

  FusedAttentionOp(AttentionOptions options, std::vector<Type> results)
      : Op(OpKind::kAttention), options(options), results(std::move(results)) {}

  std::vector<Type> Infer(const Values& /*inputs*/) const override { return results; }

  HloValues Write(HloWriter& hlo, const HloSite& site) const override {
    const HloValues& x = site.inputs;
    const auto side = [&](int first) -> triton::AttentionSide {
      return {.tokens = hlo.Convert(x[first], "bf16"),
              .first = x[first + 1],
              .end = x[first + 2],
              .bias = x[first + 3] ? hlo.Convert(x[first + 3], "f16") : HloValue(),
              .dropout = x[first + 4]};
    };
    const triton::AttentionArrays arrays{.queries = side(kQueries),
                                         .keys = side(kKeys),
                                         .values = hlo.Convert(x[kValues], "bf16"),
                                         .scale = options.scale,
                                         .dropout = options.dropout};
    HloValues made = results.size() == 1
                         ? HloValues{triton::WriteAttention(hlo, arrays)}
                         : triton::WriteAttentionGradients(
                               hlo, arrays, hlo.Convert(x[kGradient], "bf16"), results.size() > 3);
    for (HloValue& one : made) one = hlo.Convert(one, "f32");
    return made;
  }

  AttentionOptions options;
  std::vector<Type> results;
};

struct FusedCachedAttentionOp : CachedAttentionOp, WritesItself {
  using CachedAttentionOp::CachedAttentionOp;

  HloValues Write(HloWriter& hlo, const HloSite& site) const override {
    HloValues x = site.inputs;
    for (const int slot : {kQuery, kKeys, kValues}) x[slot] = hlo.Convert(x[slot], "bf16");
    return {hlo.Convert(triton::WriteCachedAttention(hlo, x, scale), "f32")};
  }
};

// ReduceMax for integers that are not negative.
struct LargestIntegerOp : ReduceOp {
  explicit LargestIntegerOp(const Dim& along) : ReduceOp(OpKind::kReduceMax, {along.axis}) {}

  std::vector<Type> Infer(const Values& inputs) const override {
    return {{inputs[0].dtype(), Without(inputs[0].dims(), axes)}};
  }
};

Value LargestWhere(const Value& visible, const Value& x, const Dim& along) {
  return Apply<LargestIntegerOp>({Select(visible, Broadcast(x, visible.dims()), 0)}, along);
}

bool SuitsKernels(const Value& query, const Value& keys, const ScoreLimits& limits) {
  constexpr int64_t kMostFeatures = 128;
  return query.dtype() == DType::kF32 && query.dims()[3].size <= kMostFeatures &&
         query.dims()[3] == keys.dims().back() && limits == ScoreLimits();
}

bool SuitsKernels(const Plain& op, const Values& inputs) {
  constexpr int64_t kMostRows = 65535;  // A side of CUDA's grid.
  const auto fits = [](const Value& x) {
    return ElementCount(x.dims()) < INT32_MAX / 2 && x.dims()[0].size <= kMostRows;
  };
  // Only then is the distance between two tokens that between their places in the row.
  const bool is_self = inputs[Plain::kQueryPositions].port() == inputs[Plain::kKeyPositions].port();
  return SuitsKernels(inputs[Plain::kQuery], inputs[Plain::kKey], op.options.limits) &&
         fits(inputs[Plain::kQuery]) && fits(inputs[Plain::kKey]) &&
         (is_self || (!op.options.causal && !inputs[Plain::kBias]));
}

// The other side's places less this side's, over the columns of a table of biases.
Value Offsets(const Value& tokens) {
  const int64_t reach = triton::BiasReach(tokens.dims()[1].size);
  return Iota(tokens, {"offset", 2 * reach}) - static_cast<double>(reach);
}

// `sign` turns the other side's place less this side's into the key's less the query's.
Value BiasTable(const Value& bias, const Value& tokens, int sign) {
  if (!bias) return {};
  const Value rows = Iota(bias, {"block_row", triton::kLargestBlock}), offsets = Offsets(tokens);
  return Broadcast(BiasAtDistances(bias, (-1 * rows + offsets) * sign) * std::numbers::log2e,
                   {bias.dims()[1], rows.dims()[0], offsets.dims()[0]});
}

class AttentionFuser {
 public:
  AttentionFuser(const Plain& op, const Values& inputs)
      : op_(op), inputs_(inputs), visible_(op.Visible(inputs)) {
    const Value &query = inputs[Plain::kQuery], &key = inputs[Plain::kKey];
    const Dim queries = query.dims()[1], keys = {Plain::kKeyAxis, key.dims()[1].size};
    Value dropout_keys = inputs[Plain::kDropoutKeys];
    if (dropout_keys && op.options.segment_shares_mask) {
      // Each key is then dropped for all of its queries, which is to drop its value.
      const Value shared =
          Rename(LargestWhere(visible_, dropout_keys, queries), keys.axis, key.dims()[1].axis);
      value_bits_ = op.DropoutBits(shared, query, inputs[Plain::kKeyPositions]);
      dropout_keys = {};
    }
    AddSide(query, keys, 1, dropout_keys ? op.options.dropout.Salted(dropout_keys) : Value());
    AddSide(key, queries, -1, dropout_keys ? inputs[Plain::kKeyPositions] : Value());
    operands_.push_back(Dropped(inputs[Plain::kValue]));
  }

  Values Forward() const { return Call({inputs_[Plain::kQuery].type()}); }

  Values Gradients(const std::vector<int>& wanted) {
    const Value &query = inputs_[Plain::kQuery], &bias = inputs_[Plain::kBias];
    std::vector<Type> types = {query.type(), inputs_[Plain::kKey].type(),
                               inputs_[Plain::kValue].type()};
    if (std::ranges::count(wanted, Plain::kBias) > 0)
      types.push_back({bias.dtype(), {bias.dims()[1], Offsets(query).dims()[0]}});
    operands_.push_back(inputs_.back());
    const Values results = Call(types);
    Values gradients;
    for (const int slot : wanted) {
      if (slot != Plain::kBias) {
        gradients.push_back(slot == Plain::kValue ? Dropped(results[slot]) : results[slot]);
        continue;
      }
      const Value by_offset = BiasAtDistances(bias, Offsets(query));
      gradients.push_back(
          Backpropagate(by_offset, Broadcast(results[3], by_offset.dims()), {bias})[0]);
    }
    return gradients;
  }

 private:
  // A token meets one run of the other side's, so its two ends stand for the whole mask.
  void AddSide(const Value& tokens, const Dim& others, int sign, const Value& dropout) {
    const Value places = Iota(tokens, others);
    const auto length = static_cast<double>(others.size);
    operands_.insert(operands_.end(),
                     {tokens, length - LargestWhere(visible_, length - places, others),
                      LargestWhere(visible_, places + 1, others),
                      BiasTable(inputs_[Plain::kBias], tokens, sign), dropout});
  }

  Value Dropped(const Value& x) const {
    return value_bits_ ? op_.options.dropout.Drop(x, value_bits_) : x;
  }

  Values Call(std::vector<Type> results) const {
    return visible_.graph().Apply(
        std::make_shared<FusedAttentionOp>(op_.options, std::move(results)), operands_);
  }

  const Plain& op_;
  const Values& inputs_;
  const Value visible_;
  Value value_bits_;
  Values operands_;
};

Values FuseAttention(const Node& node, const Values& inputs) {
  if (node.kind() == OpKind::kCachedAttention &&
      SuitsKernels(inputs[0], inputs[1], node.as<CachedAttentionOp>().limits))
    return {Apply<FusedCachedAttentionOp>(inputs, node.as<CachedAttentionOp>().scale)};
  const auto* op = dynamic_cast<const Plain*>(&ForwardOp(node));
  if (op == nullptr || !SuitsKernels(*op, inputs)) return {};
  AttentionFuser fuser(*op, inputs);
  return node.kind() == OpKind::kBackward ? fuser.Gradients(node.as<BackwardOp>().wanted)
                                          : fuser.Forward();
}

}  // namespace

std::unique_ptr<Graph> WithFusedAttention(const Graph& graph) {
  return Rewrite(graph, {FuseAttention});
}

}  // namespace pentad::xla
