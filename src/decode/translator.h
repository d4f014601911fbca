#pragma once

#include <span>
#include <string>
#include <vector>

#include "decode/generator.h"
#include "text/vocabulary.h"

namespace pentad::decode {

struct Translation {
  std::string text;  // On one line.
  double score = 0;
  int64_t source_tokens_cut = 0;
  bool hit_length_limit = false;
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

// Text in, text out. Everything that it is given must outlive it.
class Translator {
 public:
  Translator(const models::Model& model, const text::Vocabulary& vocabulary, Backend& backend,
             const GeneratorOptions& options)
      : vocabulary_(vocabulary), generator_(model, backend, options) {}

  // A blank source gives an empty translation. `max_lengths`, if given, lowers the limit for each.
  std::vector<Translation> Translate(std::span<const std::string> sources,
                                     std::span<const int64_t> max_lengths = {});

 private:
  const text::Vocabulary& vocabulary_;
  Generator generator_;
};

}  // namespace pentad::decode
