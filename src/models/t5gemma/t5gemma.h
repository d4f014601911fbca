#pragma once

#include <memory>

#include "graph/composites/activation.h"
#include "models/model.h"
#include "models/stack_shape.h"

namespace pentad::models {

// The sizes in which the encoder may differ from the decoder.
struct GemmaStack {
  int64_t width = 0, heads = 0, key_heads = 0, head_size = 0, mlp_size = 0;
  // Scores are divided by the root of this.
  int64_t query_scalar = 0;
};

struct T5GemmaConfig {
  StackShape shape;
  int64_t key_heads = 0, query_scalar = 0;
  GemmaStack encoder;
  Activation activation = Activation::kGeluTanh;
  // The last of every so many layers sees the whole text, and the others only a window.
  int64_t window = 4096, full_attention_period = 2;
  int64_t max_positions = 8192;
  double rotary_base = 10000, norm_epsilon = 1e-6, score_cap = 50, logit_cap = 30;
  bool tie_embeddings = true;

  double dropout_rate = 0;
  double label_smoothing = 0;
  bool rematerialize = false;

  GemmaStack decoder() const {
    return {shape.embed_size, shape.num_heads, key_heads,
            shape.head_size,  shape.mlp_size,  query_scalar};
  }
  bool Slides(int64_t layer) const { return (layer + 1) % full_attention_period != 0; }
};

// Zhang et al. 2025, "Encoder-Decoder Gemma": two stacks of Gemma 2, with cross-attention.
std::unique_ptr<Model> MakeT5Gemma(const T5GemmaConfig& config);

}  // namespace pentad::models
