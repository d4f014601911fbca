#pragma once

#include "models/architecture.h"
#include "models/t5gemma/t5gemma.h"

namespace pentad::models {

struct T5GemmaArchitecture : ArchitectureOf<T5GemmaConfig> {
  void ListFields(Fields& fields) override;
  void Settle(int64_t vocabulary_size) override;
  std::unique_ptr<Model> Make() const override { return MakeT5Gemma(config); }
  int64_t mlp_projections() const override { return 2; }
  int64_t most_positions() const override { return config.max_positions; }

  void ReadHfConfig(const nlohmann::json& file) override;
  LazyTensors WeightsFromHf(const LazyTensors& stored) override;
  void WriteHfConfig(nlohmann::json& file) const override;
  HfNames NamesInHf() const override;
  HfTables TablesInHf() const override {
    return {"model.encoder.embed_tokens", "model.decoder.embed_tokens", "lm_head.out_proj"};
  }
};

}  // namespace pentad::models
