#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/model.h"
#include "runtime/program_cache.h"

namespace pentad::decode {

// The sizes of the key/value caches. Untouched entries take no memory, so entries are numbered by
// position first: short sentences then stay in a small part.
struct CacheShape {
  int64_t slots;  // Inputs being decoded at once.
  int64_t beam;
  int64_t source_length, target_length;

  int32_t SourceEntry(int64_t slot, int64_t position) const {
    return static_cast<int32_t>(position * slots + slot);
  }
  int32_t TargetEntry(int64_t slot, int64_t rank, int64_t position) const {
    return static_cast<int32_t>((position * slots + slot) * beam + rank);
  }
};

// Runs a model's encoder and its one-token step over caches on a back end. Every row has its own
// position, so rows may join and leave at any step.
class CachedDecoder {
 public:
  struct Source {
    int64_t slot;
    std::span<const int32_t> tokens;
  };
  struct Row {
    int64_t slot;
    int64_t source_length;
    int32_t token;
    // The cache entry of each position so far. The last is where this token goes.
    std::span<const int32_t> history;
  };
  // The likeliest next tokens, [row, candidate], best first. Valid until the next step.
  struct Candidates {
    int64_t per_row;
    std::span<const int32_t> tokens;
    std::span<const float> log_probabilities;
  };

  // The model and the back end must outlive it, and only one may be in use on a back end.
  CachedDecoder(const models::Model& model, Backend& backend, const CacheShape& shape,
                int64_t candidates);

  void Encode(std::span<const Source> sources);
  Candidates Step(std::span<const Row> rows);

 private:
  void BuildEncode(Graph& graph, int64_t rows, int64_t length) const;
  // Returns the caches that the step uses.
  NamedTypes BuildStep(Graph& graph, int64_t rows) const;
  TensorMap& StepInputs(int64_t rows);

  const models::Model& model_;
  CacheShape shape_;
  int64_t candidates_;
  ProgramCache programs_;
  std::map<int64_t, TensorMap> step_inputs_;
};

}  // namespace pentad::decode
