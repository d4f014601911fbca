#include "decode/beam_search.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "text/vocabulary.h"

namespace pentad::decode {

BeamSearch::BeamSearch(const SearchOptions& options, int64_t max_length)
    : options_(options), max_length_(max_length), live_(1) {}

std::vector<int64_t> BeamSearch::Advance(std::span<const int32_t> tokens,
                                         std::span<const float> log_probabilities) {
  struct Extension {
    int64_t parent;
    int32_t token;
    double score;
  };
  std::vector<Extension> extensions;
  const size_t candidates = tokens.size() / live_.size();
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (std::isnan(log_probabilities[i])) {
      throw Error("the model gives NaN for output token {}: its weights are damaged or overflow",
                  length_ + 1);
    }
    if (tokens[i] == text::kPadId) continue;
    const auto parent = static_cast<int64_t>(i / candidates);
    extensions.push_back({parent, tokens[i], live_[parent].score + log_probabilities[i]});
  }
  std::stable_sort(extensions.begin(), extensions.end(),
                   [](const Extension& a, const Extension& b) { return a.score > b.score; });

  ++length_;
  std::vector<Hypothesis> next;
  std::vector<int64_t> parents;
  for (int64_t rank = 0; rank < std::ssize(extensions) && std::ssize(next) < options_.beam;
       ++rank) {
    const auto [parent, token, score] = extensions[rank];
    if (token != text::kEosId) {
      next.push_back({live_[parent].tokens, score});
      next.back().tokens.push_back(token);
      parents.push_back(parent);
    } else if (rank < options_.beam) {
      AddResult({live_[parent].tokens, score, true});
    }
  }
  live_ = std::move(next);

  const bool settled = live_.empty() || (std::ssize(results_) == options_.beam &&
                                         results_.back().score >= Penalized(live_[0].score));
  if (!settled && length_ < max_length_) return parents;
  if (results_.empty()) {
    for (Hypothesis& cut : live_) AddResult(std::move(cut));
  }
  live_.clear();
  return {};
}

double BeamSearch::Penalized(double log_probability) const {
  return log_probability / std::pow(static_cast<double>(5 + length_) / 6, options_.length_penalty);
}

void BeamSearch::AddResult(Hypothesis hypothesis) {
  hypothesis.score = Penalized(hypothesis.score);
  const auto place = std::find_if(results_.begin(), results_.end(), [&](const Hypothesis& other) {
    return other.score < hypothesis.score;
  });
  results_.insert(place, std::move(hypothesis));
  if (std::ssize(results_) > options_.beam) results_.pop_back();
}

}  // namespace pentad::decode
