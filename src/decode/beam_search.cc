#include "decode/beam_search.h"

#include <algorithm>
#include <cmath>

#include "text/vocabulary.h"

namespace pentad::decode {

using Method = SearchOptions::Method;

std::vector<int64_t> BeamSearch::Advance(const Candidates& candidates) {
  struct Extension {
    int64_t parent;
    int32_t token;
    double score;
  };
  std::vector<Extension> extensions;
  for (int64_t i = 0; i < std::ssize(candidates.tokens); ++i) {
    if (options_.method == Method::kBeam && candidates.tokens[i] == text::kPadId) continue;
    const int64_t parent = i / candidates.per_row;
    extensions.push_back(
        {parent, candidates.tokens[i], live_[parent].score + candidates.log_probabilities[i]});
  }
  std::stable_sort(extensions.begin(), extensions.end(),
                   [](const Extension& a, const Extension& b) { return a.score > b.score; });

  const int64_t beam = options_.beam;
  const bool at_limit = ++length_ == max_length_;
  // T5X takes any ending among twice as many extensions, so its beam of 1 is not greedy.
  const int64_t ranks_that_end = options_.method == Method::kT5xBeam ? 2 * beam : beam;
  const bool limit_ends = at_limit && options_.method == Method::kTransformersBeam;
  std::vector<Hypothesis> next;
  std::vector<int64_t> parents;
  for (int64_t rank = 0; rank < std::min<int64_t>(2 * beam, std::ssize(extensions)); ++rank) {
    const auto [parent, token, score] = extensions[rank];
    Hypothesis extended{live_[parent].tokens, score, token == text::kEosId};
    if (!extended.ended) extended.tokens.push_back(token);
    if (extended.ended || limit_ends) {
      extended.score /= Penalty(length_);
      if (rank < ranks_that_end) AddResult(std::move(extended), beam);
    } else if (std::ssize(next) < beam) {
      next.push_back(std::move(extended));
      parents.push_back(parent);
    }
  }
  live_ = std::move(next);
  if (!at_limit && !IsSettled()) return parents;

  if (results_.empty()) {
    results_ = live_;
    for (Hypothesis& cut : results_)
      cut.score /= options_.method == Method::kT5xBeam ? 1 : Penalty(length_);
  }
  live_.clear();
  return {};
}

double BeamSearch::Penalty(int64_t length) const {
  const auto tokens = static_cast<double>(length);
  return options_.method == Method::kTransformersBeam
             ? std::pow(tokens, options_.length_penalty.value_or(1))
             : std::pow((5 + tokens) / 6, options_.length_penalty.value_or(0.6));
}

// T5X goes on while the best live hypothesis could win at any length, the others while it would
// win at this one.
bool BeamSearch::IsSettled() const {
  if (live_.empty()) return true;
  if (std::ssize(results_) < options_.beam) return false;
  const int64_t length = options_.method == Method::kT5xBeam ? max_length_ + 1 : length_;
  return results_.back().score >= live_[0].score / Penalty(length);
}

}  // namespace pentad::decode
