#include "models/transformer/transformer.h"

#include <cmath>

#include "graph/axes.h"
#include "graph/primitives.h"
#include "models/stacked_model.h"
#include "nn/new_tokens.h"
#include "nn/positions.h"

namespace pentad::models {
namespace {

class Transformer : public StackedModel {
 public:
  explicit Transformer(const TransformerConfig& config)
      : StackedModel(PartsOf(config)), config_(config) {}

 private:
  static Parts PartsOf(const TransformerConfig& config) {
    // Sublayers start small beside the residual, so the embeddings are not drowned at first.
    constexpr double kResidualGain = 0.5;
    const StackShape& shape = config.shape;
    const int64_t width = shape.embed_size, joined = shape.num_heads * shape.head_size;
    // As if query, key and value were one matrix, which keeps the first scores small.
    const nn::Initializer projection = nn::GlorotUniform(width, joined, std::sqrt(0.5));
    return {.shape = shape,
            .attention = {shape.num_heads,
                          shape.head_size,
                          1 / std::sqrt(shape.head_size),
                          true,
                          projection,
                          projection,
                          nn::GlorotUniform(joined, width, kResidualGain),
                          config.dropout_rate,
                          1,
                          {},
                          config.qk_norm},
            .feed_forward = {shape.mlp_size,
                             {config.activation},
                             true,
                             nn::GlorotUniform(width, shape.mlp_size),
                             nn::GlorotUniform(shape.mlp_size, width, kResidualGain),
                             config.dropout_rate},
            .norm = {},
            .pre_norm = config.pre_norm,
            .dropout_rate = config.dropout_rate,
            .share_masks = false,
            .bidirectional_inputs = false,
            .rematerialize = config.rematerialize,
            .batch_norm = config.batch_norm,
            .objective = {config.label_smoothing}};
  }

  Value Embed(const nn::Scope& root, const nn::Scope& stack, Side /*side*/,
              const nn::Tokens& tokens, int64_t position_limit) const override {
    const Value table = EmbeddingTable(config_.tie_embeddings ? root : stack);
    const Value words = nn::LookUp(stack, table, tokens.ids) * std::sqrt(embed().size);
    return words + nn::Sinusoids()(stack.Enter(tokens.places.positions), position_limit, embed(),
                                   table.dtype());
  }

  nn::RelativePositions Positions(const LayerPlace& place,
                                  const nn::RelativePositions& previous) const override {
    if (previous.bias || previous.turns) return previous;
    nn::RelativePositions positions;
    if (config_.relative_buckets > 0) {
      const nn::RelativePositionBias bias{.buckets = config_.relative_buckets,
                                          .bidirectional = place.side == Side::kEncoder};
      positions.bias = bias(place.stack.Child("relpos_bias"), heads());
    }
    if (config_.rotary) {
      positions.turns = nn::Sinusoids{.interleaved = false}(
          place.stack.Enter(place.positions), place.position_limit,
          {axis::kHeadFeature, config_.shape.head_size}, place.stack.dtype());
    }
    return positions;
  }

  nn::OutputLayer Output(const nn::Scope& root) const override {
    const nn::Scope logits = root.Child("decoder/logits_dense");
    return {config_.tie_embeddings
                ? logits.Enter(EmbeddingTable(root))
                : logits.Param("kernel", {embed(), vocab()}, EmbeddingInitializer())};
  }

  nn::Initializer EmbeddingInitializer() const { return nn::Normal(1 / std::sqrt(embed().size)); }

  Value EmbeddingTable(const nn::Scope& owner) const {
    return owner.Child("token_embedder")
        .Param("embedding", {vocab(), embed()}, EmbeddingInitializer());
  }

  TransformerConfig config_;
};

}  // namespace

std::unique_ptr<Model> MakeTransformer(const TransformerConfig& config) {
  return std::make_unique<Transformer>(config);
}

void TransformerArchitecture::ListFields(Fields& fields) {
  constexpr auto kShapes = About::kOfShapes;
  ListCommonFields(fields, 1);
  ListActivation(fields, config.activation);
  // clang-format off
  fields.AddChoice("norm", config.batch_norm, {.help = "'layer', or 'batch': over the real tokens of all devices.", .choices = {"layer", "batch"}, .role = kShapes});
  fields.AddChoice("norm_position", config.pre_norm, {.help = "'pre': before each sublayer. 'post': after its residual.", .choices = {"post", "pre"}, .role = kShapes});
  fields.Add("tie_embeddings", config.tie_embeddings, {.help = "Whether source, target and logits share one table.", .role = kShapes});
  fields.Add("relative_buckets", config.relative_buckets, {.help = "If not 0, self-attention also learns T5's bias by distance.", .range = {0, 128}, .role = kShapes});
  fields.Add("qk_norm", config.qk_norm, {.help = "Whether each head's queries and keys are normalised. A run that chooses the width turns it on, unless it is given.", .role = kShapes});
  fields.Add("rotary", config.rotary, {.help = "Whether self-attention also has rotary positions. A run that chooses the width turns it on, unless it is given.", .role = About::kOfMeaning});
  fields.Add("label_smoothing", config.label_smoothing, {.help = "The share of a label that is spread over the whole vocabulary.", .range = kFractions, .role = About::kInherited});
  // clang-format on
}

void TransformerArchitecture::Settle(int64_t vocabulary_size) {
  SettleShape();
  config.shape.vocab_size = vocabulary_size;
  if (config.relative_buckets % 4 != 0) throw BadSetting("relative_buckets", "4 must divide it.");
  if (config.rotary && config.shape.head_size % 2 != 0)
    throw BadSetting("rotary", "that needs heads of an even width.");
}

}  // namespace pentad::models
