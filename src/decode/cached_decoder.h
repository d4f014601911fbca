#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "decode/decoder_graphs.h"
#include "decode/search.h"
#include "models/model.h"
#include "runtime/program_cache.h"

namespace pentad::decode {

// Room is planned for texts of so many tokens, and made for longer ones when they come.
inline constexpr int64_t kUsualLength = 256;

// The most that the caches may have to hold.
struct CacheShape {
  int64_t slots;  // Inputs being decoded at once.
  int64_t beam;
  int64_t source_length, target_length;
  // Without an encoder, the source's entries come first in the decoder's own cache and history.
  bool joined = false;
  // A step may have this many rows, however few the slots.
  int64_t least_rows = 1;
  // A chain may take so many steps past the length limit.
  int64_t spare_steps = 0;

  CacheCapacity most() const {
    const int64_t sources = slots * source_length;
    return {.source = sources,
            .target = slots * beam * (target_length + spare_steps) + (joined ? sources : 0)};
  }
  int64_t history_length() const { return target_length + (joined ? source_length : 0); }
};

// Runs a model's encoder and its one-token step over caches on a back end. Every row has its own
// position, so rows may join and leave at any step. The caches grow to hold the entries that are
// named. Where that costs a slow compilation, they start with room for a full batch of usual texts.
class CachedDecoder {
 public:
  struct Source {
    std::vector<int32_t> tokens;
    // Where the first tokens go in the cache. Any others are only seen by them.
    std::vector<int32_t> entries;
    int32_t adapter = 0;
  };
  struct Row {
    std::span<const int32_t> source_entries;
    int32_t token;
    // The cache entry of each position so far. The last is where this token goes.
    std::span<const int32_t> history;
    int32_t adapter = 0;
  };

  // The model and the back end must outlive it, and only one may be in use on a back end. With
  // 0 `candidates`, a step gives every token. Otherwise the `excluded` have no probability.
  CachedDecoder(const models::Model& model, Backend& backend, const CacheShape& shape,
                int64_t candidates, std::vector<int32_t> excluded = {});

  void Encode(std::span<const Source> sources);
  enum class Result {
    kUsual,
    kAllTokens,
    kApproximate,  // So are the keys and values that it leaves in the cache.
  };
  // The result is valid until the next step. A row's step may be taken again, and a row may have
  // the new entries of others in its history.
  Candidates Step(std::span<const Row> rows, Result result = Result::kUsual);

  struct ChainedStep {
    Candidates candidates;
    // For each row of the next step, the place among these candidates that it comes from.
    std::span<const int32_t> choices;
  };
  // Takes several steps, and waits for the device only once. Each input has a whole beam of rows,
  // with their `scores` so far. `entries` is [step, row]: where each token goes, or -1.
  std::vector<ChainedStep> Chain(std::span<const Row> rows, std::span<const float> scores,
                                 std::span<const int32_t> entries, int32_t end_token);

 private:
  void Reserve(const CacheCapacity& needed);
  void EncodeBatch(std::span<const Source> sources);
  StepShape ShapeFor(std::span<const Row> rows, int64_t later_steps = 0) const;
  Executable& StepProgram(ProgramCache& programs, const StepShape& step, int64_t candidates,
                          std::optional<Chaining> chaining);
  const TensorMap& StepInputs(const StepShape& step, std::span<const Row> rows);

  const models::Model& model_;
  Backend& backend_;
  CacheShape shape_;
  CacheCapacity least_, capacity_;
  std::map<std::string, int64_t> entries_;  // Of each cache.
  int64_t candidates_;
  std::vector<int32_t> excluded_;
  bool few_shapes_;
  // For the present capacity.
  std::unique_ptr<ProgramCache> programs_, approximate_programs_;
  std::map<Shape, TensorMap> step_inputs_;
  std::vector<TensorMap> chain_outputs_;
};

}  // namespace pentad::decode
