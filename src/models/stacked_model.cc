#include "models/stacked_model.h"

#include <fmt/format.h>

#include "graph/axes.h"
#include "graph/primitives.h"
#include "nn/batch_norm.h"

namespace pentad::models {
namespace {

using nn::Scope;
using nn::Tokens;

constexpr const char* kCrossAttention = "encoder_decoder_attention";

Scope LayerScope(const Scope& stack, int64_t layer) {
  return stack.Child(fmt::format("layers_{}", layer));
}

int64_t LengthOf(const Tokens& tokens) { return tokens.ids.dims()[1].size; }

}  // namespace

Dim StackedModel::embed() const { return {axis::kEmbed, parts_.shape.embed_size}; }
Dim StackedModel::vocab() const { return {axis::kVocab, parts_.shape.vocab_size}; }
Dim StackedModel::heads() const { return {axis::kHeads, parts_.shape.num_heads}; }

Value StackedModel::TokenLosses(const Scope& root, const TrainingBatch& batch,
                                LossKind kind) const {
  Tokens target = ForDropout(batch.target);
  if (!parts_.bidirectional_inputs) target.bidirectional = {};
  const Value memory = has_encoder() ? Encode(root, batch.source) : Value();
  const Value y = RunStack(
      root, Side::kDecoder, batch.target, LengthOf(target),
      [&](const auto& attention, const Scope& scope, const Value& x, const auto& positions) {
        return attention.Self(scope, x, target, true, positions);
      },
      [&](const auto& attention, const Scope& scope, const Value& x, const auto&) {
        return attention.Cross(scope, x, target, memory, batch.source);
      });
  const LossOptions options =
      kind == LossKind::kObjective ? parts_.objective : LossOptions{.cap = parts_.objective.cap};
  Value losses = nn::LossWithNewRows(root, Output(root), [&](const nn::OutputLayer& output) {
    return ProjectionLoss(y, output.table, batch.labels, options, output.bias);
  });
  if (kind != LossKind::kObjective) return losses;
  if (parts_.loss_offset != 0) losses = losses + parts_.loss_offset;
  for (const Value& extra : root.extra_losses()) losses = losses + extra;
  return losses;
}

void StackedModel::EncodeIntoCache(const Scope& root, const Tokens& source,
                                   const nn::CacheWrite& write) const {
  if (!has_encoder()) {
    RunStack(root, Side::kDecoder, source, LengthOf(source),
             [&](const auto& attention, const Scope& scope, const Value& x, const auto& positions) {
               attention.FillCache(scope, x, write, positions.turns);
               return attention.Self(scope, x, source, !parts_.bidirectional_inputs, positions);
             },
             {});
    return;
  }
  const Value memory = Encode(root, source);
  for (int64_t layer = 0; layer < parts_.shape.num_decoder_layers; ++layer) {
    AttentionIn(Side::kDecoder, layer, false)
        .FillCache(LayerScope(root.Child("decoder"), layer).Child(kCrossAttention), memory, write);
  }
}

Value StackedModel::NextLogits(const Scope& root, const DecodingStep& step) const {
  const Value y = RunStack(
      root, Side::kDecoder, step.tokens, step.position_limit,
      [&](const auto& attention, const Scope& scope, const Value& x, const auto& positions) {
        return attention.ExtendCache(scope, x, step.write, step.history, positions);
      },
      [&](const auto& attention, const Scope& scope, const Value& x, const auto&) {
        return attention.FromCache(scope, x, step.source);
      });
  return nn::Logits(root, y, Output(root), parts_.objective.cap);
}

Tokens StackedModel::ForDropout(const Tokens& tokens) const {
  return parts_.share_masks ? tokens.SharingMasks() : tokens;
}

Value StackedModel::Encode(const Scope& root, const Tokens& source) const {
  if (!has_encoder()) return Model::Encode(root, source);
  return RunStack(
      root, Side::kEncoder, source, LengthOf(source),
      [&](const auto& attention, const Scope& scope, const Value& x, const auto& positions) {
        return attention.Self(scope, x, ForDropout(source), false, positions);
      },
      {});
}

Value StackedModel::RunStack(const Scope& root, Side side, const Tokens& tokens,
                             int64_t position_limit, const Attend& self_attention,
                             const Attend& cross_attention) const {
  const bool encoding = side == Side::kEncoder;
  const Scope stack = root.Child(encoding ? "encoder" : "decoder");
  const Tokens dropping = ForDropout(tokens);
  const auto normalize = [&](const Scope& scope, const Value& x) {
    return parts_.batch_norm ? nn::BatchNorm()(scope, x, tokens) : parts_.norm(scope, x);
  };

  Value x =
      nn::Dropout(stack.Child("input_dropout"), Embed(root, stack, side, tokens, position_limit),
                  dropping, parts_.dropout_rate);
  nn::RelativePositions positions;
  const int64_t layers =
      encoding ? parts_.shape.num_encoder_layers : parts_.shape.num_decoder_layers;
  for (int64_t index = 0; index < layers; ++index) {
    const Scope layer = LayerScope(stack, index);
    const auto add = [&](std::string_view name, std::string_view norm_name, const auto& sublayer) {
      const Scope scope = layer.Child(name);
      const auto norm = [&](std::string_view when, const Value& input) {
        return normalize(layer.Child(fmt::format("{}_{}_layer_norm", when, norm_name)), input);
      };
      Value change = sublayer(scope, parts_.pre_norm ? norm("pre", x) : x);
      if (parts_.norms_results) change = norm("post", change);
      x = x + nn::Dropout(scope.Child("output_dropout"), change, dropping, parts_.dropout_rate);
      if (!parts_.pre_norm) x = norm("post", x);
    };
    positions = Positions({stack, layer, side, tokens.places.positions, position_limit}, positions);
    const int first_node = root.graph().size();
    const char* const self = encoding ? "attention" : "self_attention";
    add(self, self, [&](const Scope& scope, const Value& input) {
      return self_attention(AttentionIn(side, index, true), scope, input, positions);
    });
    if (!encoding && has_encoder()) {
      add(kCrossAttention, "cross_attention", [&](const Scope& scope, const Value& input) {
        return cross_attention(AttentionIn(side, index, false), scope, input, {});
      });
    }
    add("mlp", "mlp", [&](const Scope& scope, const Value& input) {
      const nn::ExpertOptions& experts = parts_.shape.experts;
      return experts.AreIn(index)
                 ? nn::MixtureOfExperts{FeedForwardIn(side), experts}(scope, input, dropping)
                 : FeedForwardIn(side)(scope, input, dropping);
    });
    if (parts_.rematerialize) root.graph().RecomputeSince(first_node);
  }
  if (parts_.pre_norm) x = normalize(stack.Child(encoding ? "encoder_norm" : "decoder_norm"), x);
  return FinishStack(stack, side, x, tokens);
}

}  // namespace pentad::models
