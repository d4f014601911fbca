#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "text/vocabulary.h"

namespace pentad::decode {

// What the model thought of a token in its place, before any steering or temperature.
struct TokenOdds {
  int32_t token;
  float log_probability;
  std::vector<std::pair<int32_t, float>> likeliest = {};

  bool operator==(const TokenOdds&) const = default;
};

struct Hypothesis {
  std::vector<int32_t> tokens;  // Without the end token.
  // The log-probability. A beam search divides it by the length penalty once it is over.
  double score = 0;
  // False if the length limit cut it off.
  bool ended = false;
  // With the end token, if the request asked for them.
  std::vector<TokenOdds> odds = {};

  bool operator==(const Hypothesis&) const = default;
};

using TokenLists = std::vector<std::vector<int32_t>>;

// What a search may write. The first four act as in transformers.
struct Steering {
  // No run of so many tokens comes twice; 0 for no such ban.
  int64_t no_repeat_ngram = 0;
  // Above 1, it makes tokens that have been written less likely.
  double repetition_penalty = 1;
  // It counts the end token.
  int64_t min_length = 0;
  // None of these runs of tokens is completed.
  TokenLists banned = {};
  // If there are any, an output is one of them.
  TokenLists labels = {};
  // If it is not 0, ids from this one on have no text, and are banned.
  int32_t vocabulary_size = 0;
  // Whether the last token that there is room for must be the end token.
  bool forces_end = false;
  // Whether the tokens that are left share the probability of those that are not.
  bool renormalizes = false;
  // Each of these counts as the end token.
  std::vector<int32_t> other_ends = {};
  // As OpenAI's: a token that has been written loses the first once, and the second for each time.
  double presence_penalty = 0, frequency_penalty = 0;
};

struct SearchOptions {
  // They differ in which endings count, in the length penalty and in when they stop.
  enum class Method { kBeam, kT5xBeam, kTransformersBeam, kSample };

  // The width of a beam, or the number of samples. Except for kT5xBeam, a beam of 1 is greedy.
  int64_t beam = 1;
  // By default 0.6, or 1 for kTransformersBeam.
  std::optional<double> length_penalty = {};
  Method method = Method::kBeam;

  // For sampling. A top_k or top_p of 0 filters nothing.
  double temperature = 1;
  int64_t top_k = 0;
  double top_p = 0;
  uint64_t seed = 0;

  // Whether a beam stops as soon as it has enough outputs, though a better one may come.
  bool stops_early = false;
  Steering steering = {};

  // What the log-probability of so many tokens is divided by.
  double LengthPenalty(int64_t length) const;
  // How many of the likeliest next tokens a search must see; 0 for all.
  int64_t CandidatesNeeded() const;
  // How many the model must give, so that enough are left after the steering. Under a ban on
  // n-grams they nearly always are.
  int64_t CandidatesToSteer() const;
  // The tokens that the model must leave out of its probabilities when it gives only the likeliest.
  std::vector<int32_t> ExcludedTokens() const;
  // Whether the candidates that the model gives for `other` are enough for this search.
  bool CanUseCandidatesOf(const SearchOptions& other) const;
};

// The next tokens for each live hypothesis of one search.
struct Candidates {
  int64_t per_row;
  // [hypothesis, candidate], likeliest first. If empty, the candidates are all ids in order.
  std::span<const int32_t> tokens;
  // Minus infinity marks a candidate that may not be chosen.
  std::span<const float> log_probabilities;
  // With all ids: for each hypothesis, what turns those back into logits.
  std::span<const float> log_sums = {};
  // Where the candidates were picked from all ids: the log-probabilities of those.
  std::span<const float> of_all_ids = {};

  Candidates Rows(size_t first, size_t count) const {
    return {per_row, tokens.empty() ? tokens : tokens.subspan(first * per_row, count * per_row),
            log_probabilities.subspan(first * per_row, count * per_row),
            log_sums.empty() ? log_sums : log_sums.subspan(first, count)};
  }
};

// The search for one input's outputs. It starts with one empty live hypothesis.
class Search {
 public:
  virtual ~Search() = default;

  bool done() const { return live_.empty(); }
  const std::vector<Hypothesis>& live() const { return live_; }
  // Best first.
  const std::vector<Hypothesis>& results() const { return results_; }

  // Whether the next step must see more than the likeliest tokens.
  virtual bool needs_all_ids() const { return false; }

  // Returns, for each hypothesis that is live afterwards, the one that it extends.
  virtual std::vector<int64_t> Advance(const Candidates& candidates) = 0;

 protected:
  // Keeps the best `most`.
  void AddResult(Hypothesis hypothesis, int64_t most);

  std::vector<Hypothesis> live_ = {{}}, results_;
};

// `max_length` counts the end token. Samples depend on the seed and `input_id` alone. The first
// `forced` tokens do not count in the length penalty.
std::unique_ptr<Search> MakeSearch(const SearchOptions& options, int64_t max_length,
                                   int64_t input_id, const text::SpecialIds& special = {},
                                   int64_t forced = 0);

}  // namespace pentad::decode
