#include "nn/experts.h"

#include <cmath>

#include "graph/axes.h"
#include "graph/composites/log_sum_exp.h"
#include "graph/composites/routed_dot.h"
#include "graph/primitives.h"

namespace pentad::nn {
namespace {

// Both are [batch, length, choice].
struct Routing {
  Value experts;  // -1 at padding.
  Value gates;
};

Routing Route(const Scope& scope, const Value& x, const Tokens& tokens,
              const ExpertOptions& options) {
  const Dim route{axis::kRoute, options.count}, choice{axis::kChoice, options.per_token};
  const Dense router{
      {axis::kEmbed}, {route}, Normal(1 / std::sqrt(x.dim(axis::kEmbed).size)), false};
  const Value logits = router(scope, x);
  const Value probabilities = Exp(logits - LogSumExp(logits));
  const Value experts = Select(Less(0, scope.Enter(tokens.places.segment_ids)),
                               TopK(StopGradient(logits), choice).indices, -1);
  const Value chosen = Convert(Equal(experts, Iota(logits, route)), x.dtype());

  // It is 1 when the tokens are spread evenly, and the number of experts when one has them all.
  const Value load = MeanOverTokens(ReduceMean(chosen, {choice.axis}), tokens);
  scope.AddLoss(SumAll(load * MeanOverTokens(probabilities, tokens)) *
                (static_cast<double>(options.count) * options.balancing_weight));

  const Value gates = ReduceSum(chosen * probabilities, {route.axis});
  return {experts,
          options.per_token == 1 ? gates : gates / Maximum(ReduceSum(gates, {choice.axis}), 1e-9)};
}

}  // namespace

Value MixtureOfExperts::operator()(const Scope& scope, const Value& x, const Tokens& tokens) const {
  const Routing routing = Route(scope.Child("router"), x, tokens, options);
  const Value experts = scope.Enter(routing.experts);

  // Each group of experts has a slot for every choice of every token, which a mesh sends to the
  // group's device. That is what it takes to drop none. Where those slots would be larger than the
  // experts themselves, there is one group, and the mesh sends the weights instead.
  const Dim& embed = x.dim(axis::kEmbed);
  const Dim mlp{axis::kMlp, block.hidden_size};
  const bool sends_tokens = ElementCount(experts.dims()) * (embed.size + mlp.size) <
                            options.count * embed.size * mlp.size;
  const Dim group{axis::kExpertGroup, sends_tokens ? scope.ExpertGroups(options.count) : 1};
  const Dims slots = Joined(tokens.ids.dims(), {group, experts.dim(axis::kChoice)});
  const int64_t group_size = options.count / group.size;
  const Value offset = Broadcast(experts, slots) - Iota(experts, group) * group_size;
  const Value in_group = Less(-1, offset) * Less(offset, group_size);
  const Value ids = Select(in_group, experts, -1);

  const auto project = [&](const Scope& layer, const Value& input, const Dim& output,
                           const Initializer& initializer) {
    const Dims dims = {{axis::kExpert, options.count}, input.dims().back(), output};
    return RoutedDot(input, layer.Param("kernel", dims, initializer), ids);
  };
  const Value sent = Select(in_group, Broadcast(x, Joined(slots, {embed})), 0);
  const Value keys =
      tokens.dropout_keys ? Broadcast(FoldIn(tokens.dropout_keys, experts), slots) : Value();
  const Value hidden = block.Hidden(scope, keys, [&](const Scope& layer) {
    return project(layer, sent, mlp, block.input_initializer);
  });
  const Value results = project(scope.Child("wo"), hidden, embed, block.output_initializer);
  return ReduceSum(scope.Enter(results) * routing.gates, {group.axis, axis::kChoice});
}

}  // namespace pentad::nn
