#pragma once

#include "models/architecture.h"
#include "models/t5/t5.h"

namespace pentad::models {

struct T5Architecture : ArchitectureOf<T5Config> {
  T5Architecture() {
    config.mlp_activations = {Activation::kGeluTanh, Activation::kLinear};
    config.z_loss = 1e-4;
  }

  // Takes the network, and keeps the settings of training.
  void Describe(T5Config network);

  void ListFields(Fields& fields) override;
  void Settle(int64_t vocabulary_size) override;
  std::unique_ptr<Model> Make() const override { return MakeT5(config); }
  int64_t mlp_projections() const override { return std::ssize(config.mlp_activations); }

  void ReadHfConfig(const nlohmann::json& file) override;
  LazyTensors WeightsFromHf(const LazyTensors& stored) override;
  void WriteHfConfig(nlohmann::json& file) const override;
  HfNames NamesInHf() const override;
  HfTables TablesInHf() const override {
    return {"encoder.embed_tokens", "decoder.embed_tokens", "lm_head"};
  }

  // If None, it follows tie_embeddings.
  std::optional<bool> scale_outputs;
};

// Null for another family.
inline const T5Config* AsT5(const ModelSpec& spec) {
  const auto* t5 = dynamic_cast<const T5Architecture*>(&*spec.architecture);
  return t5 != nullptr ? &t5->config : nullptr;
}

}  // namespace pentad::models
