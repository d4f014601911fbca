#include "models/transformer.h"

#include <fmt/core.h>

#include <cmath>
#include <functional>

#include "graph/axes.h"
#include "graph/composites/projection_loss.h"
#include "graph/primitives.h"
#include "nn/layers.h"
#include "nn/positions.h"

namespace pentad::models {
namespace {

using nn::Scope;
using nn::Tokens;
using Sublayer = std::function<Value(const Scope&, const Value&)>;

constexpr const char* kCrossAttention = "encoder_decoder_attention";

Scope LayerScope(const Scope& stack, int64_t layer) {
  return stack.Child(fmt::format("layers_{}", layer));
}

class Transformer : public Model {
 public:
  explicit Transformer(const TransformerConfig& config)
      : config_(config),
        embed_{axis::kEmbed, config.embed_size},
        vocab_{axis::kVocab, config.vocab_size},
        attention_{config.num_heads, config.head_size, 1 / std::sqrt(config.head_size),
                   config.dropout_rate, kResidualGain},
        feed_forward_{config.mlp_size, config.activation, config.dropout_rate, kResidualGain} {}

  Value TokenLosses(const Scope& root, const TrainingBatch& batch, LossKind kind) const override {
    const Tokens& target = batch.target;
    const Value memory = Encode(root, batch.source);
    const Value bias = PositionBias(root.Child("decoder"), false);
    const Value y = Decode(
        root, target, target.ids.dims()[1].size,
        [&](const Scope& scope, const Value& x) {
          return attention_.Self(scope, x, target, true, bias);
        },
        [&](const Scope& scope, const Value& x) {
          return attention_.Cross(scope, x, target, memory, batch.source);
        });
    return ProjectionLoss(y, OutputWeights(root), batch.labels,
                          {kind == LossKind::kObjective ? config_.label_smoothing : 0});
  }

  void EncodeIntoCache(const Scope& root, const Tokens& source,
                       const nn::CacheWrite& write) const override {
    const Value memory = Encode(root, source);
    for (int64_t layer = 0; layer < config_.num_decoder_layers; ++layer) {
      attention_.FillCache(LayerScope(root.Child("decoder"), layer).Child(kCrossAttention), memory,
                           write);
    }
  }

  Value NextLogits(const Scope& root, const DecodingStep& step) const override {
    const Value bias = PositionBias(root.Child("decoder"), false);
    const Value y = Decode(
        root, step.tokens, step.position_limit,
        [&](const Scope& scope, const Value& x) {
          return attention_.ExtendCache(scope, x, step.write, step.history, bias);
        },
        [&](const Scope& scope, const Value& x) {
          return attention_.FromCache(scope, x, step.source);
        });
    return Dot(y, OutputWeights(root), {axis::kEmbed});
  }

 private:
  // Sublayers start small beside the residual, so the embeddings are not drowned at first.
  static constexpr double kResidualGain = 0.5;

  Value Encode(const Scope& root, const Tokens& source) const {
    const Scope encoder = root.Child("encoder");
    const Value bias = PositionBias(encoder, true);
    Value x = Embed(root, encoder, source, source.ids.dims()[1].size);
    for (int64_t index = 0; index < config_.num_encoder_layers; ++index) {
      const Scope layer = LayerScope(encoder, index);
      x = Residual(layer, "attention", "attention", x, source,
                   [&](const Scope& scope, const Value& input) {
                     return attention_.Self(scope, input, source, false, bias);
                   });
      x = FeedForwardResidual(layer, x, source);
    }
    return config_.pre_norm ? norm_(encoder.Child("encoder_norm"), x) : x;
  }

  Value Decode(const Scope& root, const Tokens& target, int64_t position_limit,
               const Sublayer& self_attention, const Sublayer& cross_attention) const {
    const Scope decoder = root.Child("decoder");
    Value x = Embed(root, decoder, target, position_limit);
    for (int64_t index = 0; index < config_.num_decoder_layers; ++index) {
      const Scope layer = LayerScope(decoder, index);
      x = Residual(layer, "self_attention", "self_attention", x, target, self_attention);
      x = Residual(layer, kCrossAttention, "cross_attention", x, target, cross_attention);
      x = FeedForwardResidual(layer, x, target);
    }
    return config_.pre_norm ? norm_(decoder.Child("decoder_norm"), x) : x;
  }

  Value Embed(const Scope& root, const Scope& stack, const Tokens& tokens,
              int64_t position_limit) const {
    const Value table = EmbeddingTable(config_.tie_embeddings ? root : stack);
    const Value words = Gather(table, tokens.ids) * std::sqrt(embed_.size);
    const Value positions = nn::SinusoidalPositions(stack.Enter(tokens.places.positions),
                                                    position_limit, embed_, table.dtype());
    return nn::Dropout(stack.Child("input_dropout"), words + positions, tokens,
                       config_.dropout_rate);
  }

  Value Residual(const Scope& layer, std::string_view name, std::string_view norm_name,
                 const Value& x, const Tokens& tokens, const Sublayer& sublayer) const {
    const Scope scope = layer.Child(name);
    const Scope norm_scope =
        layer.Child(fmt::format("{}_{}_layer_norm", config_.pre_norm ? "pre" : "post", norm_name));
    const Value change = sublayer(scope, config_.pre_norm ? norm_(norm_scope, x) : x);
    const Value y =
        x + nn::Dropout(scope.Child("output_dropout"), change, tokens, config_.dropout_rate);
    return config_.pre_norm ? y : norm_(norm_scope, y);
  }

  Value FeedForwardResidual(const Scope& layer, const Value& x, const Tokens& tokens) const {
    return Residual(layer, "mlp", "mlp", x, tokens, [&](const Scope& scope, const Value& input) {
      return feed_forward_(scope, input, tokens);
    });
  }

  Value PositionBias(const Scope& stack, bool bidirectional) const {
    if (config_.relative_buckets == 0) return {};
    const nn::RelativePositionBias bias{.buckets = config_.relative_buckets,
                                        .bidirectional = bidirectional};
    return bias(stack.Child("relpos_bias"), {axis::kHeads, config_.num_heads});
  }

  nn::Initializer EmbeddingInitializer() const { return nn::Normal(1 / std::sqrt(embed_.size)); }

  Value EmbeddingTable(const Scope& owner) const {
    return owner.Child("token_embedder")
        .Param("embedding", {vocab_, embed_}, EmbeddingInitializer());
  }

  Value OutputWeights(const Scope& root) const {
    const Scope logits = root.Child("decoder/logits_dense");
    return config_.tie_embeddings
               ? logits.Enter(EmbeddingTable(root))
               : logits.Param("kernel", {embed_, vocab_}, EmbeddingInitializer());
  }

  TransformerConfig config_;
  Dim embed_, vocab_;
  nn::MultiHeadAttention attention_;
  nn::FeedForward feed_forward_;
  nn::LayerNorm norm_;
};

}  // namespace

double TransformerConfig::TrainingFlops(double source_tokens, double target_tokens) const {
  const auto embed = static_cast<double>(embed_size);
  const auto joined = static_cast<double>(num_heads * head_size);
  const double feed_forward = 2 * embed * static_cast<double>(mlp_size);
  const auto attention = [&](double queries, double keys) {
    return 2 * joined * (embed * (queries + keys) + queries * keys);
  };
  const double encoder = attention(source_tokens, source_tokens) + source_tokens * feed_forward;
  const double decoder = attention(target_tokens, target_tokens) +
                         attention(target_tokens, source_tokens) + target_tokens * feed_forward;
  const double multiply_adds = static_cast<double>(num_encoder_layers) * encoder +
                               static_cast<double>(num_decoder_layers) * decoder +
                               target_tokens * embed * static_cast<double>(vocab_size);
  // Each product of the forward pass has two in the backward pass.
  return 2 * 3 * multiply_adds;
}

std::unique_ptr<Model> MakeTransformer(const TransformerConfig& config) {
  return std::make_unique<Transformer>(config);
}

}  // namespace pentad::models
