#pragma once

#include <map>
#include <memory>

#include "runtime/backend.h"

namespace pentad {

// The executables of one job, compiled once for each shape bucket.
class ProgramCache {
 public:
  explicit ProgramCache(Backend& backend, CompileOptions options = {})
      : backend_(backend), options_(options) {}

  // `build(Graph&)` is called the first time that `key` is seen.
  template <typename Build>
  Executable& Get(const Shape& key, const Build& build) {
    std::unique_ptr<Executable>& program = programs_[key];
    if (!program) {
      Graph graph;
      build(graph);
      program = backend_.Compile(graph, options_);
    }
    return *program;
  }

 private:
  Backend& backend_;
  CompileOptions options_;
  std::map<Shape, std::unique_ptr<Executable>> programs_;
};

}  // namespace pentad
