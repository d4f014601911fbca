#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "decode/generator.h"
#include "text/vocabulary.h"

namespace pentad::decode {

struct Translation {
  struct Output {
    std::string text;
    double score = 0;
  };

  // Best first, and never empty.
  std::vector<Output> outputs = {{}};
  int64_t source_tokens_cut = 0;
  bool hit_length_limit = false;

  const Output& best() const { return outputs.front(); }
  std::span<const Output> Best(int64_t most) const {
    return std::span(outputs).first(std::min<int64_t>(std::ssize(outputs), most));
  }
};

// What the length limits did to a set of translations.
class LimitReport {
 public:
  // `line` counts from 1.
  void Add(const Translation& translation, int64_t line);
  // Warns if there is anything to report.
  void Log(const data::LengthLimits& limits) const;

 private:
  int64_t inputs_cut_ = 0, tokens_cut_ = 0, first_input_cut_ = 0;
  int64_t outputs_cut_ = 0, first_output_cut_ = 0;
};

// Text in, text out. Everything that it is given must outlive it. On a mesh, every process gives
// the same inputs and gets all the outputs, and each data shard decodes a share of them.
class Translator {
 public:
  Translator(const models::Model& model, const text::Vocabulary& vocabulary, Backend& backend,
             const GeneratorOptions& options);

  // A blank source gives an empty translation. The sources are numbered from `first_id`.
  std::vector<Translation> Translate(std::span<const std::string> sources, int64_t first_id = 0);
  std::vector<Translation> Generate(std::span<const Request> requests);

 private:
  const text::Vocabulary& vocabulary_;
  Backend& backend_;
  std::vector<std::unique_ptr<Generator>> generators_;  // One for each replica.
};

}  // namespace pentad::decode
