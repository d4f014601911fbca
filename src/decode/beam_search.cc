#include "decode/beam_search.h"

#include <algorithm>
#include <cmath>

namespace pentad::decode {

using Method = SearchOptions::Method;

// A row is read only as far as its candidates can still be among the best.
std::vector<BeamSearch::Extension> BeamSearch::BestExtensions(const Candidates& candidates,
                                                              size_t most) const {
  const auto is_better = [](const Extension& a, const Extension& b) {
    return a.score > b.score || (a.score == b.score && a.place < b.place);
  };
  // A heap, with the worst in front.
  std::vector<Extension> best;
  for (int64_t parent = 0; parent < std::ssize(live_); ++parent) {
    for (int64_t i = parent * candidates.per_row; i < (parent + 1) * candidates.per_row; ++i) {
      if (candidates.log_probabilities[i] == -INFINITY) break;
      const bool is_forced = candidates.per_row == 1;
      if (options_.method == Method::kBeam && candidates.tokens[i] == special_.pad && !is_forced)
        continue;
      const Extension next = {.place = i,
                              .score = live_[parent].score + candidates.log_probabilities[i]};
      if (best.size() == most) {
        if (!is_better(next, best.front())) break;
        std::ranges::pop_heap(best, is_better);
        best.pop_back();
      }
      best.push_back(next);
      std::ranges::push_heap(best, is_better);
    }
  }
  std::ranges::sort_heap(best, is_better);
  return best;
}

std::vector<int64_t> BeamSearch::Advance(const Candidates& candidates) {
  const int64_t beam = options_.beam;
  const std::vector<Extension> extensions =
      BestExtensions(candidates, (2 + options_.steering.other_ends.size()) * beam);
  const bool at_limit = ++length_ == max_length_;
  // T5X takes any ending among twice as many extensions, so its beam of 1 is not greedy.
  const int64_t ranks_that_end = options_.method == Method::kT5xBeam ? 2 * beam : beam;
  const bool limit_ends = at_limit && options_.method == Method::kTransformersBeam;
  std::vector<Hypothesis> next;
  std::vector<int64_t> parents;
  for (int64_t rank = 0; rank < std::ssize(extensions); ++rank) {
    const auto [place, score] = extensions[rank];
    const int64_t parent = place / candidates.per_row;
    const int32_t token = candidates.tokens[place];
    Hypothesis extended{live_[parent].tokens, score, token == special_.end};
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
    results_ = live_.empty() ? std::vector<Hypothesis>(1) : live_;
    for (Hypothesis& cut : results_)
      cut.score /= options_.method == Method::kT5xBeam ? 1 : Penalty(length_);
  }
  live_.clear();
  return {};
}

// T5X goes on while the best live hypothesis could win at any length, the others while it would
// win at this one.
bool BeamSearch::IsSettled() const {
  if (live_.empty()) return true;
  if (std::ssize(results_) < options_.beam) return false;
  if (options_.stops_early) return true;
  const int64_t length = options_.method == Method::kT5xBeam ? max_length_ + 1 : length_;
  return results_.back().score >= live_[0].score / Penalty(length);
}

}  // namespace pentad::decode
