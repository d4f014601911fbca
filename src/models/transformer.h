#pragma once

#include <memory>

#include "graph/composites/activation.h"
#include "models/model.h"

namespace pentad::models {

struct TransformerConfig {
  int64_t vocab_size = 0;
  int64_t embed_size = 0;
  int64_t num_heads = 0;
  int64_t head_size = 0;
  int64_t mlp_size = 0;
  int64_t num_encoder_layers = 0;
  int64_t num_decoder_layers = 0;
  // Whether a norm comes before each sublayer, or after its residual as in the paper.
  bool pre_norm = true;
  // One table for source, target and logits, or three.
  bool tie_embeddings = true;
  Activation activation = Activation::kRelu;
  // If not 0, self-attention also learns a bias for this many buckets of distance.
  int64_t relative_buckets = 0;
  double dropout_rate = 0;
  double label_smoothing = 0;

  // The floating-point operations in the matrix products of training on one example.
  double TrainingFlops(double source_tokens, double target_tokens) const;
};

// Vaswani et al. 2017, "Attention Is All You Need".
std::unique_ptr<Model> MakeTransformer(const TransformerConfig& config);

}  // namespace pentad::models
