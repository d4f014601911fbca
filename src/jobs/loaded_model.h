#pragma once

#include "interchange/model_source.h"
#include "runtime/backend.h"

namespace pentad::jobs {

// A trained model with its weights on a back end.
class LoadedModel {
 public:
  struct Options {
    Jobs job = kInferring;
    bool with_fingerprint = false;
    // Whether later calls may change the search, so that its settings may have an effect then.
    bool leaves_search_open = false;
    // They are kept apart from the weights, for each decode::Request to choose among.
    std::vector<std::string> adapters = {};
    // It may change the model's stored settings before the user's are laid over them.
    std::function<void(plan::Settings&)> adjust = {};
  };

  // Loads the first of the models that the plan names.
  LoadedModel(const plan::Plan& plan, const Options& options);
  // For another of them.
  void Reload(const std::string& location);

  plan::Settings settings;  // The user's, over the stored ones.
  text::VocabularySpec vocabulary_spec;
  std::unique_ptr<text::Vocabulary> vocabulary;
  std::unique_ptr<models::Model> model;
  std::unique_ptr<Backend> backend;
  int64_t step = 0;
  bool quantizes_weights;            // By --quantize, and not because they are stored so.
  std::vector<std::string> origins;  // As OpenedModel's.
  std::string fingerprint;           // Of the weights, if it was asked for.
  // For each adapter: the user's settings over those stored with it.
  std::vector<plan::Settings> adapter_settings;
  std::vector<std::unique_ptr<text::Vocabulary>> adapter_vocabularies;

 private:
  interchange::OpenedModel Open(const std::string& location) const;
  void SetWeightsFrom(const interchange::OpenedModel& opened, TensorMap others);

  plan::ModelChoice choice_;
  plan::Format format_;
  bool is_t5x_job_, with_fingerprint_;
};

// --model, or else the checkpoints of a T5X job.
std::vector<std::string> ModelsNamedBy(const plan::Settings& asked);

}  // namespace pentad::jobs
