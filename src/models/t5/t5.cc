#include "models/t5/t5.h"

#include <cmath>

#include "graph/primitives.h"
#include "models/stacked_model.h"
#include "nn/new_tokens.h"
#include "nn/positions.h"

namespace pentad::models {
namespace {

double FanInDeviation(int64_t fan_in) { return 1 / std::sqrt(fan_in); }

class T5 : public StackedModel {
 public:
  explicit T5(const T5Config& config) : StackedModel(PartsOf(config)), config_(config) {}

 private:
  static Parts PartsOf(const T5Config& config) {
    const StackShape& shape = config.shape;
    const int64_t width = shape.embed_size;
    // T5X spreads the smoothing over the other words only, and subtracts the entropy of the
    // smoothed labels so that the least loss is 0.
    const double smoothing = config.label_smoothing;
    const auto words = static_cast<double>(shape.vocab_size);
    const double each_other = smoothing / (words - 1);
    // Scores are not scaled: the usual 1 / sqrt(head size) is in the query's initialiser instead.
    return {
        .shape = shape,
        .attention = {shape.num_heads, shape.head_size, 1, false,
                      nn::Normal(FanInDeviation(width * shape.head_size)),
                      nn::Normal(FanInDeviation(width)),
                      nn::Normal(FanInDeviation(shape.num_heads * shape.head_size)),
                      config.dropout_rate},
        .feed_forward = {shape.mlp_size, config.mlp_activations, false,
                         nn::TruncatedNormal(FanInDeviation(width)),
                         nn::TruncatedNormal(FanInDeviation(shape.mlp_size)), config.dropout_rate},
        .norm = {{.subtract_mean = false, .epsilon = config.norm_epsilon}},
        .pre_norm = true,
        .dropout_rate = config.dropout_rate,
        .share_masks = true,
        .bidirectional_inputs = config.bidirectional_inputs,
        .rematerialize = config.rematerialize,
        .objective = {each_other * words, config.z_loss},
        .loss_offset = smoothing == 0 ? 0
                                      : (1 - smoothing) * std::log(1 - smoothing) +
                                            smoothing * std::log(each_other)};
  }

  Value Embed(const nn::Scope& root, const nn::Scope& /*stack*/, Side /*side*/,
              const nn::Tokens& tokens, int64_t /*position_limit*/) const override {
    return nn::LookUp(root, EmbeddingTable(root), tokens.ids);
  }

  nn::RelativePositions Positions(const LayerPlace& place,
                                  const nn::RelativePositions& previous) const override {
    if (previous.bias && !config_.bias_per_layer) return previous;
    const nn::RelativePositionBias bias{config_.relative_buckets, config_.relative_max_distance,
                                        place.side == Side::kEncoder};
    return {
        bias((config_.bias_per_layer ? place.layer : place.stack).Child("relpos_bias"), heads())};
  }

  Value FinishStack(const nn::Scope& stack, Side side, const Value& x,
                    const nn::Tokens& tokens) const override {
    // The encoder's output is the one place where T5X draws a mask for each token.
    const bool encoding = side == Side::kEncoder;
    const Value y = nn::Dropout(stack.Child("output_dropout"), x,
                                encoding ? tokens : tokens.SharingMasks(), config_.dropout_rate);
    return !encoding && config_.scale_outputs ? y * FanInDeviation(embed().size) : y;
  }

  nn::OutputLayer Output(const nn::Scope& root) const override {
    const nn::Scope logits = root.Child("decoder/logits_dense");
    if (config_.tie_embeddings) return {logits.Enter(EmbeddingTable(root))};
    return {logits.Param("kernel", {embed(), vocab()},
                         nn::TruncatedNormal(FanInDeviation(embed().size)))};
  }

  Value EmbeddingTable(const nn::Scope& root) const {
    return (has_encoder() ? root : root.Child("decoder"))
        .Child("token_embedder")
        .Param("embedding", {vocab(), embed()}, nn::Normal(1));
  }

  T5Config config_;
};

}  // namespace

std::unique_ptr<Model> MakeT5(const T5Config& config) { return std::make_unique<T5>(config); }

}  // namespace pentad::models
