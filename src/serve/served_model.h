#pragma once

#include <functional>
#include <string>

#include "decode/generator.h"
#include "text/vocabulary.h"

namespace pentad::serve {

// All but the back end may be used from any thread.
struct ServedModel {
  std::string name;
  const models::Model& model;
  const text::Vocabulary& vocabulary;
  Backend& backend;
  // For a request that does not choose its own. The limits hold for all.
  decode::GeneratorOptions decoding;
  // Applies the model's template to a request's prompt number `index`. It may throw InputError.
  std::function<std::string(const std::string& prompt, size_t index)> input_for;
};

}  // namespace pentad::serve
