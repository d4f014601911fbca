#pragma once

#include <functional>

#include "graph/composites/projection_loss.h"
#include "models/model.h"
#include "models/stack_shape.h"
#include "nn/layers.h"
#include "nn/new_tokens.h"

namespace pentad::models {

// What the families have in common: stacks of residual attention and feed-forward
// sublayers, run whole for training or a token at a time over caches.
class StackedModel : public Model {
 public:
  bool has_encoder() const final { return parts_.shape.num_encoder_layers > 0; }
  Value TokenLosses(const nn::Scope& root, const TrainingBatch& batch, LossKind kind) const final;
  Value Encode(const nn::Scope& root, const nn::Tokens& source) const final;
  void EncodeIntoCache(const nn::Scope& root, const nn::Tokens& source,
                       const nn::CacheWrite& write) const final;
  Value NextLogits(const nn::Scope& root, const DecodingStep& step) const final;

 protected:
  enum class Side { kEncoder, kDecoder };

  struct Parts {
    StackShape shape;
    nn::MultiHeadAttention attention;
    nn::FeedForward feed_forward;
    nn::LayerNorm norm;
    bool pre_norm;
    double dropout_rate;
    // Whether one dropout mask serves all the tokens of an example.
    bool share_masks;
    // Without an encoder: whether the inputs see each other in both directions.
    bool bidirectional_inputs;
    bool rematerialize;
    bool batch_norm = false;  // In place of `norm`.
    // With `pre_norm`: whether each sublayer's result is normalised too, before it is added.
    bool norms_results = false;
    LossOptions objective = {};
    // Added to each token's loss under the objective.
    double loss_offset = 0;
  };

  struct LayerPlace {
    nn::Scope stack, layer;
    Side side;
    Value positions;
    int64_t position_limit;
  };

  explicit StackedModel(Parts parts) : parts_(std::move(parts)) {}

  virtual Value Embed(const nn::Scope& root, const nn::Scope& stack, Side side,
                      const nn::Tokens& tokens, int64_t position_limit) const = 0;
  // For a layer's self-attention. `previous` is the last layer's, or empty.
  virtual nn::RelativePositions Positions(const LayerPlace& /*place*/,
                                          const nn::RelativePositions& /*previous*/) const {
    return {};
  }
  // Those of `Parts`, unless a layer has its own.
  virtual nn::MultiHeadAttention AttentionIn(Side /*side*/, int64_t /*layer*/,
                                             bool /*is_self*/) const {
    return parts_.attention;
  }
  virtual nn::FeedForward FeedForwardIn(Side /*side*/) const { return parts_.feed_forward; }
  // What comes after a stack's last layer and its norm.
  virtual Value FinishStack(const nn::Scope& /*stack*/, Side /*side*/, const Value& x,
                            const nn::Tokens& /*tokens*/) const {
    return x;
  }
  virtual nn::OutputLayer Output(const nn::Scope& root) const = 0;

  Dim embed() const;
  Dim vocab() const;
  Dim heads() const;

 private:
  using Attend = std::function<Value(const nn::MultiHeadAttention&, const nn::Scope&,
                                     const Value& x, const nn::RelativePositions&)>;

  nn::Tokens ForDropout(const nn::Tokens& tokens) const;
  Value RunStack(const nn::Scope& root, Side side, const nn::Tokens& tokens, int64_t position_limit,
                 const Attend& self_attention, const Attend& cross_attention) const;

  Parts parts_;
};

}  // namespace pentad::models
