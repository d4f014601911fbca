#pragma once

#include <nlohmann/json.hpp>

#include "base/fields.h"
#include "graph/composites/activation.h"

namespace pentad::models {

// Hugging Face's config.json, or one object in it. A null stands for the default.
class HfConfig {
 public:
  explicit HfConfig(const nlohmann::json& file) : file_(file) {}

  template <typename T>
  T Get(const char* name, T fallback) const {
    return file_.contains(name) && !file_[name].is_null() ? file_[name].get<T>() : fallback;
  }
  int64_t Size(const char* name, int64_t fallback, int64_t most = kLargestSize) const;
  int64_t Layers(const char* name, int64_t fallback) const { return Size(name, fallback, 1000); }
  Activation Function(const char* name, const std::string& fallback) const;

 private:
  const nlohmann::json& file_;
};

// Throws InputError if transformers has none.
std::string HfNameOf(Activation activation);

}  // namespace pentad::models
