#pragma once

#include <cstdint>
#include "nn/experts.h"

namespace pentad::models {

// The sizes that every architecture here has.
struct StackShape {
  int64_t vocab_size = 0;
  int64_t embed_size = 0;
  int64_t num_heads = 0;
  int64_t head_size = 0;
  int64_t mlp_size = 0;
  int64_t num_encoder_layers = 0;  // 0 for a decoder-only model.
  int64_t num_decoder_layers = 0;
  nn::ExpertOptions experts = {};

  bool operator==(const StackShape&) const = default;

  // The floating-point operations in the matrix products of training on one example. A gated
  // feed-forward block has two projections into its hidden units.
  double TrainingFlops(double source_tokens, double target_tokens, int64_t mlp_projections) const;
};

}  // namespace pentad::models
