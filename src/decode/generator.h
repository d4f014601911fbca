#pragma once

#include <span>
#include <vector>

#include "data/example.h"
#include "decode/cached_decoder.h"

namespace pentad::decode {

struct GeneratorOptions {
  SearchOptions search = {};
  // Inputs decoded at once. It changes the speed and never the outputs.
  int64_t batch_size = 64;
  data::LengthLimits limits = {};
};

struct Request {
  std::vector<int32_t> inputs;  // With the end token, and within the source limit.
  int64_t max_length;           // Within the target limit.
  int64_t id = 0;               // Inputs with different ids are sampled independently.
};

// Turns token sequences into token sequences. As soon as some inputs finish, waiting ones join.
class Generator {
 public:
  Generator(const models::Model& model, Backend& backend, const GeneratorOptions& options);

  const GeneratorOptions& options() const { return options_; }

  // For each request, up to `beam` outputs, best first.
  std::vector<std::vector<Hypothesis>> Generate(std::span<const Request> requests);

 private:
  struct Active;

  void Admit(std::span<const Request> requests, size_t& next, std::vector<Active>& active);
  void Step(std::vector<Active>& active);

  GeneratorOptions options_;
  CacheShape shape_;
  CachedDecoder decoder_;
};

}  // namespace pentad::decode
