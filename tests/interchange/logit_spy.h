#pragma once

#include <numeric>

#include "backends/cpu/cpu_backend.h"
#include "decode/cached_decoder.h"
#include "runtime/backend.h"
#include "tensor/lazy_tensors.h"

namespace pentad::interchange {

// Leaves each step's logits in a variable.
class LogitSpy : public models::Model {
 public:
  LogitSpy(std::unique_ptr<models::Model> model, const LazyTensors& weights)
      : inner_(std::move(model)) {
    SetWeights(*backend, nn::TypesOf(models::ParametersOf(*inner_)), weights.FetchAll());
  }

  bool has_encoder() const override { return true; }
  Value TokenLosses(const nn::Scope& root, const models::TrainingBatch& batch,
                    models::LossKind kind) const override {
    return inner_->TokenLosses(root, batch, kind);
  }
  void EncodeIntoCache(const nn::Scope& root, const nn::Tokens& source,
                       const nn::CacheWrite& write) const override {
    inner_->EncodeIntoCache(root, source, write);
  }
  Value NextLogits(const nn::Scope& root, const models::DecodingStep& step) const override {
    const Value logits = inner_->NextLogits(root, step);
    root.graph().Assign("logits", logits);
    return logits;
  }

  // [step, vocab], by way of the caches.
  Tensor LogitsFor(const std::vector<int32_t>& inputs,
                   const std::vector<int32_t>& decoder_inputs) const {
    decode::CachedDecoder decoder(*this, *backend,
                                  {1, 1, std::ssize(inputs), std::ssize(decoder_inputs)}, 1);
    std::vector<int32_t> source(inputs.size()), history;
    std::iota(source.begin(), source.end(), 0);
    decoder.Encode({{{inputs, source}}});
    std::vector<float> logits;
    for (const int32_t token : decoder_inputs) {
      history.push_back(static_cast<int32_t>(history.size()));
      decoder.Step({{{source, token, history}}});
      const std::span<float> step = backend->GetVariable("logits").elements<float>();
      logits.insert(logits.end(), step.begin(), step.end());
    }
    return Tensor::Of({std::ssize(history), std::ssize(logits) / std::ssize(history)}, logits);
  }

  std::unique_ptr<Backend> backend = MakeCpuBackend(2);

 private:
  std::unique_ptr<models::Model> inner_;
};

}  // namespace pentad::interchange
