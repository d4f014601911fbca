#pragma once

#include <memory>

#include "app/interchange/model_source.h"
#include "models/model.h"
#include "runtime/backend.h"

namespace pentad::app {

// A trained model with its weights on a back end.
struct LoadedModel {
  int64_t step;
  StoredConfig stored;
  gin::Config config;  // The user's settings over the stored ones.
  std::unique_ptr<text::Vocabulary> vocabulary;
  std::unique_ptr<models::Model> model;
  std::unique_ptr<Backend> backend;
};

LoadedModel LoadModel(const std::string& location, const OpenOptions& open, const JobOptions& job);

}  // namespace pentad::app
