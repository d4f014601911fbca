#pragma once

#include "decode/passage.h"

namespace pentad::decode {

// Text in, text out. Everything that it is given must outlive it. On a mesh, every process gives
// the same inputs and gets all the outputs, and each data shard decodes a share of them.
class Translator {
 public:
  Translator(const models::Model& model, const text::Vocabulary& vocabulary, Backend& backend,
             const GeneratorOptions& options);

  const PassageMaker& passages() const { return passages_; }

  // A blank source gives an empty translation. The sources are numbered from `first_id`.
  std::vector<Translation> Translate(std::span<const std::string> sources, int64_t first_id = 0);
  std::vector<Translation> Translate(std::span<const Passage> passages);
  // Each request is one whole input.
  std::vector<Translation> Generate(std::span<const Request> requests);

 private:
  std::vector<std::vector<Hypothesis>> Decode(std::span<const Request> requests);

  PassageMaker passages_;
  Backend& backend_;
  std::vector<std::unique_ptr<Generator>> generators_;  // One for each replica.
};

}  // namespace pentad::decode
