#include "models/t5gemma/t5gemma.h"

#include <cmath>

#include "graph/axes.h"
#include "graph/primitives.h"
#include "models/stacked_model.h"
#include "nn/positions.h"

namespace pentad::models {
namespace {

class T5Gemma : public StackedModel {
 public:
  explicit T5Gemma(const T5GemmaConfig& config) : StackedModel(PartsOf(config)), config_(config) {}

 private:
  static constexpr nn::Initializer kWeights{nn::Initializer::kNormal, 0.02};

  static Parts PartsOf(const T5GemmaConfig& config) {
    return {.shape = config.shape,
            .attention = {},
            .feed_forward = {},
            .norm = {{.subtract_mean = false, .epsilon = config.norm_epsilon}},
            .pre_norm = true,
            .dropout_rate = config.dropout_rate,
            .share_masks = false,
            .bidirectional_inputs = false,
            .rematerialize = config.rematerialize,
            .norms_results = true,
            .objective = {.label_smoothing = config.label_smoothing, .cap = config.logit_cap}};
  }

  GemmaStack SizesOf(Side side) const {
    return side == Side::kEncoder ? config_.encoder : config_.decoder();
  }

  nn::MultiHeadAttention AttentionIn(Side side, int64_t layer, bool is_self) const override {
    const GemmaStack sizes = SizesOf(side);
    // transformers lets the encoder see the window's edge, and not the decoder.
    const int64_t window = config_.window + (side == Side::kEncoder ? 1 : 0);
    return {.heads = sizes.key_heads,
            .head_size = sizes.head_size,
            .scale = 1 / std::sqrt(sizes.query_scalar),
            .use_bias = false,
            .query_initializer = kWeights,
            .memory_initializer = kWeights,
            .output_initializer = kWeights,
            .dropout_rate = 0,
            .group = sizes.heads / sizes.key_heads,
            .limits = {config_.score_cap, is_self && config_.Slides(layer) ? window : 0}};
  }

  nn::FeedForward FeedForwardIn(Side side) const override {
    return {SizesOf(side).mlp_size,
            {config_.activation, Activation::kLinear},
            false,
            kWeights,
            kWeights,
            config_.dropout_rate};
  }

  Value Embed(const nn::Scope& root, const nn::Scope& stack, Side side, const nn::Tokens& tokens,
              int64_t /*position_limit*/) const override {
    return nn::LookUp(stack, TableOf(root, side), tokens.ids) * std::sqrt(SizesOf(side).width);
  }

  nn::RelativePositions Positions(const LayerPlace& place,
                                  const nn::RelativePositions& previous) const override {
    if (previous.turns) return previous;
    const nn::Sinusoids sinusoids{.interleaved = false, .base = config_.rotary_base};
    return {.turns = sinusoids(place.stack.Enter(place.positions), place.position_limit,
                               {axis::kHeadFeature, SizesOf(place.side).head_size},
                               place.stack.dtype())};
  }

  Value FinishStack(const nn::Scope& stack, Side /*side*/, const Value& x,
                    const nn::Tokens& tokens) const override {
    return nn::Dropout(stack.Child("output_dropout"), x, tokens, config_.dropout_rate);
  }

  nn::OutputLayer Output(const nn::Scope& root) const override {
    const nn::Scope logits = root.Child("decoder/logits_dense");
    return {config_.tie_embeddings ? logits.Enter(TableOf(root, Side::kDecoder))
                                   : logits.Param("kernel", {embed(), vocab()}, kWeights)};
  }

  Value TableOf(const nn::Scope& root, Side side) const {
    return root.Child(side == Side::kEncoder ? "encoder/token_embedder" : "decoder/token_embedder")
        .Param("embedding", {vocab(), {axis::kEmbed, SizesOf(side).width}}, kWeights);
  }

  T5GemmaConfig config_;
};

}  // namespace

std::unique_ptr<Model> MakeT5Gemma(const T5GemmaConfig& config) {
  return std::make_unique<T5Gemma>(config);
}

}  // namespace pentad::models
