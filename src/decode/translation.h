#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "data/example.h"
#include "decode/search.h"

namespace pentad::decode {

struct Translation {
  struct Output {
    std::string text;
    double score = 0;
    int64_t tokens = 0;  // With the end tokens.
    bool hit_length_limit = false;
    std::vector<TokenOdds> odds = {};  // Of the tokens as the model wrote them, if asked for.
  };

  // Best first, and never empty.
  std::vector<Output> outputs = {{}};
  int64_t source_tokens_cut = 0;
  // Reasons to review the best output. docs/inference.md lists them.
  std::vector<std::string> flags = {};
  // For a model with labels, in their order. They add up to 1.
  std::vector<std::pair<std::string, double>> probabilities = {};
  // Why the input was refused; empty if it was not.
  std::string refusal = {};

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
  // Logs whatever there is to report.
  void Log(const data::LengthLimits& limits) const;

 private:
  int64_t inputs_cut_ = 0, tokens_cut_ = 0, first_input_cut_ = 0;
  int64_t outputs_cut_ = 0, first_output_cut_ = 0;
};

}  // namespace pentad::decode
