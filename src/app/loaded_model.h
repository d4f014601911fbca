#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "app/job_options.h"
#include "models/model.h"
#include "text/vocabulary.h"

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

// `path` is a model directory, which means its best checkpoint unless there is a `step`, or one
// checkpoint's folder.
LoadedModel LoadModel(const std::filesystem::path& path, std::optional<int64_t> step,
                      const JobOptions& options);

}  // namespace pentad::app
