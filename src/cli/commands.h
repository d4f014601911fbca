#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "app/config/job_options.h"

namespace pentad::cli {

// The flags of every command. Those that are sugar for gin bindings are in `job`.
struct Flags {
  app::JobOptions job;
  bool json = false;

  std::string model;
  std::optional<int64_t> step;
  std::string input = "-";
  std::vector<std::string> files;
  std::string source_column, target_column;

  std::string predictions;
  std::string output, format, dtype = "f32";
  std::string name, split;
  std::vector<std::string> columns;

  std::string hypotheses;
  std::vector<std::string> references;
  std::string tokenizer = "13a";

  std::string vocabulary;
  bool decode = false;

  int64_t count = 100000;
  uint64_t seed = 0;

  std::vector<int64_t> shape;
  int64_t steps = 20;
};

// Each returns the exit status.
using Command = int (*)(const Flags&);

int RunTrain(const Flags& flags);
int RunBenchTrain(const Flags& flags);
int RunSettings(const Flags& flags);

int RunInfer(const Flags& flags);
int RunEval(const Flags& flags);
int RunMetrics(const Flags& flags);
int RunConvert(const Flags& flags);

int RunDataShow(const Flags& flags);
int RunDataImport(const Flags& flags);
int RunDataDemo(const Flags& flags);
int RunTokenize(const Flags& flags);

}  // namespace pentad::cli
