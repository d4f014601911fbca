#include "decode/term_search.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace pentad::decode {

bool TermSearch::Progress::is_complete() const { return std::ranges::count(met, false) == 0; }

TermSearch::TermSearch(const SearchOptions& options, int64_t max_length,
                       const text::SpecialIds& special, std::vector<TokenLists> terms)
    : options_(options),
      max_length_(max_length),
      special_(special),
      terms_(std::move(terms)),
      progress_{{std::vector<bool>(terms_.size())}} {}

bool TermSearch::needs_all_ids() const {
  return !std::ranges::all_of(progress_, &Progress::is_complete);
}

template <typename Visit>
void TermSearch::ForEachMissing(const std::vector<int32_t>& tokens, const Progress& progress,
                                const Visit& visit) const {
  const std::span<const int32_t> free = std::span(tokens).subspan(progress.free_from);
  for (size_t term = 0; term < terms_.size(); ++term) {
    if (progress.met[term]) continue;
    for (const std::vector<int32_t>& way : terms_[term]) {
      size_t written = std::min(way.size(), free.size());
      while (!std::ranges::equal(free.last(written), std::span(way).first(written))) --written;
      visit(term, way, written);
    }
  }
}

TermSearch::Progress TermSearch::After(const std::vector<int32_t>& tokens,
                                       Progress progress) const {
  std::optional<size_t> finished;
  size_t longest = 0, begun = 0;
  ForEachMissing(tokens, progress,
                 [&](size_t term, const std::vector<int32_t>& way, size_t written) {
                   if (written < way.size()) begun = std::max(begun, written);
                   if (written < way.size() || written <= longest) return;
                   finished = term;
                   longest = written;
                 });
  // A longer term may begin with a shorter one.
  progress.begun_tokens = static_cast<int64_t>(begun);
  if (!finished) return progress;
  progress.met[*finished] = true;
  progress.met_tokens += static_cast<int64_t>(longest);
  if (begun >= longest) return progress;
  progress.free_from = tokens.size();
  progress.begun_tokens = 0;
  return progress;
}

void TermSearch::Extend(int64_t parent, const Candidates& candidates,
                        std::vector<Extension>& extensions) {
  const Hypothesis& own = live_[parent];
  const Progress& progress = progress_[parent];
  const Candidates row = candidates.Rows(parent, 1);
  std::map<int32_t, float> offers;
  for (int64_t i = 0; i < row.per_row && row.log_probabilities[i] != -INFINITY; ++i) {
    if (row.tokens[i] != special_.end) {
      if (row.tokens[i] != special_.pad) offers.emplace(row.tokens[i], row.log_probabilities[i]);
    } else if (progress.is_complete() && i < options_.beam) {
      AddResult({own.tokens,
                 (own.score + row.log_probabilities[i]) / options_.LengthPenalty(length_), true},
                options_.beam);
    }
  }
  const std::span<const float> all = candidates.of_all_ids;
  const size_t ids = all.size() / live_.size();
  ForEachMissing(own.tokens, progress,
                 [&](size_t term, const std::vector<int32_t>& way, size_t written) {
                   // Only the first way stands on its own. The others are for the model to begin.
                   const int32_t token = way[written % way.size()];
                   if (!all.empty() && (written > 0 || way == terms_[term][0]))
                     offers.emplace(token, all[parent * ids + token]);
                 });
  for (const auto& [token, log_probability] : offers) {
    Hypothesis extended{own.tokens, own.score + log_probability};
    extended.tokens.push_back(token);
    Progress after = After(extended.tokens, progress);
    extensions.push_back({parent, std::move(extended), std::move(after)});
  }
}

std::vector<int64_t> TermSearch::Advance(const Candidates& candidates) {
  // In nats. A hypothesis that lacks a term has yet to pay for it.
  constexpr double kCreditForToken = 3;
  ++length_;
  std::vector<Extension> extensions;
  for (int64_t parent = 0; parent < std::ssize(live_); ++parent)
    Extend(parent, candidates, extensions);
  const auto tokens_of = [](const Extension& one) {
    return one.progress.met_tokens + one.progress.begun_tokens;
  };
  std::ranges::stable_sort(extensions, std::greater(), [&](const Extension& one) {
    return one.hypothesis.score + kCreditForToken * static_cast<double>(tokens_of(one));
  });
  // The best of each bank come first, and then the second best of each.
  std::map<int64_t, int> in_bank;
  for (Extension& one : extensions) one.turn = in_bank[tokens_of(one)]++;
  std::ranges::stable_sort(extensions, {}, &Extension::turn);
  // The last place is for the one that has come furthest, so that some hypothesis always meets
  // every term.
  const auto furthest = std::ranges::max_element(extensions, {}, [&](const Extension& one) {
    return std::pair(one.progress.is_complete(), tokens_of(one));
  });
  if (furthest - extensions.begin() >= options_.beam)
    std::swap(extensions[options_.beam - 1], *furthest);
  extensions.resize(std::min<size_t>(extensions.size(), options_.beam));

  live_.clear();
  progress_.clear();
  std::vector<int64_t> parents;
  double best = -INFINITY;
  for (Extension& one : extensions) {
    best = std::max(best, one.hypothesis.score / options_.LengthPenalty(length_));
    parents.push_back(one.parent);
    live_.push_back(std::move(one.hypothesis));
    progress_.push_back(std::move(one.progress));
  }
  // Endings that were reached early, by writing the terms first, must not stop it.
  if (length_ < max_length_ && !live_.empty() && (results_.empty() || results_[0].score < best))
    return parents;
  if (results_.empty()) {
    const auto complete = std::ranges::find_if(progress_, &Progress::is_complete);
    results_ = {live_.empty()
                    ? Hypothesis()
                    : live_[complete != progress_.end() ? complete - progress_.begin() : 0]};
    results_[0].score /= options_.LengthPenalty(length_);
  }
  live_.clear();
  return {};
}

}  // namespace pentad::decode
