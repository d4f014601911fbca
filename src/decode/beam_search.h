#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace pentad::decode {

struct Hypothesis {
  std::vector<int32_t> tokens;  // Without the end token.
  // The log-probability, divided by the length penalty once the search is over.
  double score = 0;
  // False if the length limit cut it off.
  bool ended = false;

  bool operator==(const Hypothesis&) const = default;
};

struct SearchOptions {
  // 1 is greedy.
  int64_t beam = 1;
  // Scores are divided by ((5 + length) / 6) to this power, as in Wu et al. 2016.
  double length_penalty = 0.6;
};

// The search for one input's outputs. It sees only the best next tokens of each live hypothesis.
class BeamSearch {
 public:
  // `max_length` counts the end token.
  BeamSearch(const SearchOptions& options, int64_t max_length);

  // Enough that the beam stays full after the end token and padding are set aside.
  static int64_t CandidatesNeeded(int64_t beam) { return beam + 2; }

  bool done() const { return live_.empty(); }
  const std::vector<Hypothesis>& live() const { return live_; }

  // Both spans are [live hypothesis, candidate]. Returns, for each hypothesis that is live
  // afterwards, the one that it extends.
  std::vector<int64_t> Advance(std::span<const int32_t> tokens,
                               std::span<const float> log_probabilities);

  // Best first.
  const std::vector<Hypothesis>& results() const { return results_; }

 private:
  double Penalized(double log_probability) const;
  void AddResult(Hypothesis hypothesis);

  SearchOptions options_;
  int64_t max_length_;
  int64_t length_ = 0;
  std::vector<Hypothesis> live_, results_;
};

}  // namespace pentad::decode
