#pragma once

#include "models/architecture.h"
#include "models/bart/bart.h"

namespace pentad::models {

struct BartArchitecture : ArchitectureOf<BartConfig> {
  // In the order of BartVariant. They are transformers' values of model_type.
  static std::vector<std::string> VariantNames() {
    return {"bart", "mbart", "marian", "m2m_100", "pegasus"};
  }

  void ListFields(Fields& fields) override;
  void Settle(int64_t vocabulary_size) override;
  std::unique_ptr<Model> Make() const override { return MakeBart(config); }
  bool pre_norm() const override { return config.pre_norm(); }
  int64_t most_positions() const override { return config.max_positions; }

  void ReadHfConfig(const nlohmann::json& file) override;
  LazyTensors WeightsFromHf(const LazyTensors& file) override;
  LazyTensors FitToHf(LazyTensors weights, const text::Vocabulary& vocabulary) override;
  void WriteHfConfig(nlohmann::json& file) const override;
  HfNames NamesInHf() const override;
  HfTables TablesInHf() const override {
    return {"model.encoder.embed_tokens", "model.decoder.embed_tokens", "lm_head"};
  }
};

}  // namespace pentad::models
