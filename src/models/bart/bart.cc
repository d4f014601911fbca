#include "models/bart/bart.h"

#include <cmath>

#include "graph/axes.h"
#include "graph/primitives.h"
#include "models/stacked_model.h"
#include "nn/positions.h"

namespace pentad::models {
namespace {

class Bart : public StackedModel {
 public:
  explicit Bart(const BartConfig& config) : StackedModel(PartsOf(config)), config_(config) {}

 private:
  // fairseq counts positions from the one after the id of padding.
  static constexpr int64_t kFirstPosition = 2;
  static constexpr nn::Initializer kWeights{nn::Initializer::kNormal, 0.02};

  static nn::MultiHeadAttention AttentionWith(const BartConfig& config, int64_t heads) {
    const int64_t head_size = config.shape.embed_size / heads;
    return {heads,    head_size, 1 / std::sqrt(head_size),     true, kWeights,
            kWeights, kWeights,  config.attention_dropout_rate};
  }

  static Parts PartsOf(const BartConfig& config) {
    return {.shape = config.shape,
            .attention = AttentionWith(config, config.shape.num_heads),
            .feed_forward = {config.shape.mlp_size,
                             {config.activation},
                             true,
                             kWeights,
                             kWeights,
                             config.activation_dropout_rate},
            .norm = {},
            .pre_norm = config.pre_norm(),
            .dropout_rate = config.dropout_rate,
            .share_masks = false,
            .bidirectional_inputs = false,
            .rematerialize = config.rematerialize,
            .objective = {config.label_smoothing}};
  }

  nn::MultiHeadAttention AttentionIn(Side side, int64_t /*layer*/,
                                     bool /*is_self*/) const override {
    const bool has_own = side == Side::kEncoder && config_.encoder_heads > 0;
    return AttentionWith(config_, has_own ? config_.encoder_heads : config_.shape.num_heads);
  }

  nn::FeedForward FeedForwardIn(Side side) const override {
    nn::FeedForward block = StackedModel::FeedForwardIn(side);
    if (side == Side::kEncoder && config_.encoder_mlp_size > 0)
      block.hidden_size = config_.encoder_mlp_size;
    return block;
  }

  Value Embed(const nn::Scope& root, const nn::Scope& stack, Side side, const nn::Tokens& tokens,
              int64_t position_limit) const override {
    const Value positions = stack.Enter(tokens.places.positions);
    Value words = nn::LookUp(stack, TableOf(root, side), tokens.ids);
    // These start from the padding token, whose lookup teaches its row nothing.
    const bool starts_from_padding =
        config_.variant == BartVariant::kMarian || config_.variant == BartVariant::kPegasus;
    if (starts_from_padding && side == Side::kDecoder && root.training())
      words = Select(Broadcast(positions, words.dims()), words, StopGradient(words));
    if (config_.scale_embeddings) words = words * std::sqrt(embed().size);

    if (!config_.learns_positions()) {
      const bool is_fairseqs = config_.variant == BartVariant::kM2m100;
      const nn::Sinusoids sinusoids{.interleaved = false,
                                    .first = is_fairseqs ? kFirstPosition : 0,
                                    .short_by = is_fairseqs ? 1 : 0};
      return words + sinusoids(positions, position_limit, embed(), words.dtype());
    }
    const Value table =
        stack.Child("position_embedder")
            .Param("embedding",
                   {{axis::kPosition, kFirstPosition + config_.max_positions}, embed()}, kWeights);
    return nn::LayerNorm()(stack.Child("embedding_norm"),
                           words + Gather(table, positions + kFirstPosition));
  }

  nn::OutputLayer Output(const nn::Scope& root) const override {
    const nn::Scope logits = root.Child("decoder/logits_dense");
    return {config_.tie_embeddings ? logits.Enter(TableOf(root, Side::kDecoder))
                                   : logits.Param("kernel", {embed(), vocab()}, kWeights),
            config_.logits_bias ? logits.FixedParam("bias", {vocab()}, nn::Filled(0)) : Value()};
  }

  Value TableOf(const nn::Scope& root, Side side) const {
    const bool encoding = side == Side::kEncoder;
    Dim words = vocab();
    if (encoding && config_.source_vocab_size > 0) words.size = config_.source_vocab_size;
    return (config_.share_embeddings ? root : root.Child(encoding ? "encoder" : "decoder"))
        .Child("token_embedder")
        .Param("embedding", {words, embed()}, kWeights);
  }

  BartConfig config_;
};

}  // namespace

std::unique_ptr<Model> MakeBart(const BartConfig& config) { return std::make_unique<Bart>(config); }

}  // namespace pentad::models
