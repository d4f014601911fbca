#pragma once

#include <memory>

#include "models/architecture.h"

namespace pentad::models {

struct TransformerConfig {
  StackShape shape;
  // Whether a norm comes before each sublayer, or after its residual as in the paper.
  bool pre_norm = true;
  // One table for source, target and logits, or three.
  bool tie_embeddings = true;
  Activation activation = Activation::kRelu;
  // If not 0, self-attention also learns a bias for this many buckets of distance.
  int64_t relative_buckets = 0;
  double dropout_rate = 0;
  double label_smoothing = 0;
  bool rematerialize = false;
  bool batch_norm = false;
  bool qk_norm = false;
  // Whether self-attention has rotary positions, beside the sinusoids that are added to embeddings.
  bool rotary = false;
};

// Vaswani et al. 2017, "Attention Is All You Need".
std::unique_ptr<Model> MakeTransformer(const TransformerConfig& config);

struct TransformerArchitecture : ArchitectureOf<TransformerConfig> {
  TransformerArchitecture() { config.label_smoothing = 0.1; }

  void ListFields(Fields& fields) override;
  void Settle(int64_t vocabulary_size) override;
  std::unique_ptr<Model> Make() const override { return MakeTransformer(config); }
  bool pre_norm() const override { return config.pre_norm; }
  bool has_batch_norm() const override { return config.batch_norm; }
};

}  // namespace pentad::models
