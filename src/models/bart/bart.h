#pragma once

#include <memory>

#include "graph/composites/activation.h"
#include "models/model.h"
#include "models/stack_shape.h"

namespace pentad::models {

// They differ in where their norms stand, and in their positions.
enum class BartVariant { kBart, kMbart, kMarian, kM2m100, kPegasus };

struct BartConfig {
  StackShape shape;
  // The encoder's, where they are not the decoder's; otherwise 0.
  int64_t encoder_heads = 0, encoder_mlp_size = 0, source_vocab_size = 0;
  BartVariant variant = BartVariant::kBart;
  Activation activation = Activation::kGeluExact;
  int64_t max_positions = 1024;
  bool scale_embeddings = false;
  // Whether the encoder reads the decoder's table, and whether the logits come from it.
  bool share_embeddings = true, tie_embeddings = true;
  bool logits_bias = false;

  double dropout_rate = 0, attention_dropout_rate = 0, activation_dropout_rate = 0;
  double label_smoothing = 0;
  bool rematerialize = false;

  bool pre_norm() const { return variant != BartVariant::kBart && variant != BartVariant::kMarian; }
  // Such a model also normalises the sum of a token and its position.
  bool learns_positions() const {
    return variant == BartVariant::kBart || variant == BartVariant::kMbart;
  }
};

// BART (Lewis et al. 2019), mBART, Marian, M2M100 with NLLB, and Pegasus, as transformers has them.
std::unique_ptr<Model> MakeBart(const BartConfig& config);

}  // namespace pentad::models
