#pragma once

#include <optional>
#include <vector>

#include "models/model.h"

// The graphs that a CachedDecoder runs.
namespace pentad::decode {

// Inputs, beside the tokens' own features.
inline constexpr const char* kNewEntries = "decode/new_entries";
inline constexpr const char* kHistory = "decode/history";
inline constexpr const char* kSourceEntries = "decode/source_entries";
inline constexpr const char* kSourceLengths = "decode/source_lengths";
inline constexpr const char* kScores = "decode/scores";
// Outputs.
inline constexpr const char* kBestTokens = "best_tokens";
inline constexpr const char* kLogProbabilities = "log_probabilities";
inline constexpr const char* kLogSums = "log_sums";
inline constexpr const char* kChoices = "choices";

inline constexpr float kImpossibleScore = -1e30F;

// Entries in the key/value caches of the encoder's outputs and of the decoder.
struct CacheCapacity {
  int64_t source = 0, target = 0;

  bool operator==(const CacheCapacity&) const = default;
};

struct StepShape {
  int64_t rows, history_span, source_span;

  Shape AsKey() const { return {rows, history_span, source_span}; }
};

// The least graphs of the two kinds that a CachedDecoder runs.
void BuildSampleGraphs(const models::Model& model, Graph& encode, Graph& step);

// A chained step chooses its own next rows, as a plain beam search would. It keeps them, and all of
// its inputs but kNewEntries, in variables of the same names.
struct Chaining {
  int64_t beam;
  int32_t end_token;
};

struct StepOptions {
  // With 0, a step gives every token. Otherwise the `excluded` have no probability.
  int64_t candidates;
  std::vector<int32_t> excluded = {};
  std::optional<Chaining> chaining = {};
};

void BuildEncode(Graph& graph, const models::Model& model, int64_t capacity, int64_t rows,
                 int64_t length);

// Returns the caches that the step uses.
NamedTypes BuildStep(Graph& graph, const models::Model& model, const CacheCapacity& capacity,
                     const StepShape& shape, const StepOptions& options);

}  // namespace pentad::decode
