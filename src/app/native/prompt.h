#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/pair_reader.h"
#include "gin/config.h"
#include "tasks/task.h"
#include "tasks/template.h"

namespace pentad::app {

// How a user's columns become a model's inputs and targets, and how its outputs are scored. It is
// saved with the model, so that infer and eval do as training did.
class Prompt {
 public:
  explicit Prompt(const gin::Config& config);

  std::vector<data::TextPair> ReadPairs(const data::PairFiles& files) const;

  // A line is the template's one field, or its fields in order with tabs between. `place` is for
  // errors. A blank line stays blank.
  std::string InputFor(const std::string& line, const std::string& place) const;

  // Says the order of the fields, if there are several.
  void LogLineFormat() const;

  // A task that has only metrics and labels.
  tasks::Task Scoring() const;

 private:
  std::optional<std::vector<data::TextPair>> ReadByFieldNames(const data::PairFiles& files) const;

  std::optional<tasks::Template> template_;
  std::vector<std::string> label_names_, metrics_;
};

}  // namespace pentad::app
