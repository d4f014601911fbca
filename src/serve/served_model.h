#pragma once

#include <functional>
#include <string>

#include <memory>
#include <vector>
#include "decode/generator.h"
#include "text/vocabulary.h"

namespace pentad::serve {

// Applies a template to a request's prompt number `index`. It may throw InputError.
using InputMaker = std::function<std::string(const std::string& prompt, size_t index)>;

struct ServedAdapter {
  std::string name;
  InputMaker input_for;
  decode::GeneratorOptions decoding;
  // The model's, with any tokens that the adapter adds.
  const text::Vocabulary* vocabulary;
};

// How the model is told to translate between two languages.
struct Direction {
  std::shared_ptr<const text::Vocabulary> vocabulary = {};  // If it is not the model's own.
  std::string prompt = {};
};

struct ServedLanguages : text::LanguageRange {
  // For a source and a target of the range. It may throw InputError.
  std::function<Direction(const text::Languages&)> direction = [](const text::Languages&) {
    return Direction();
  };
};

// All but the back end may be used from any thread.
struct ServedModel {
  std::string name;
  const models::Model& model;
  const text::Vocabulary& vocabulary;
  Backend& backend;
  // The limits, and the search of a request that does not choose its own.
  decode::GeneratorOptions decoding;
  InputMaker input_for;
  // Those of `model`, in order. To a client, each is a model.
  std::vector<ServedAdapter> adapters = {};
  // Whether a completion's long prompt is cut unasked. Its reply has no usual way to say so.
  bool truncates_prompts = false;
  ServedLanguages languages = {};

  const decode::GeneratorOptions& DecodingOf(int32_t adapter) const {
    return adapter > 0 ? adapters[adapter - 1].decoding : decoding;
  }

  const text::Vocabulary& VocabularyOf(int32_t adapter) const {
    return adapter > 0 ? *adapters[adapter - 1].vocabulary : vocabulary;
  }

  // The model's own and then the adapters', so that a name's place is its adapter's number.
  std::vector<std::string> Names() const {
    std::vector<std::string> names = {name};
    for (const ServedAdapter& adapter : adapters) names.push_back(adapter.name);
    return names;
  }
};

}  // namespace pentad::serve
