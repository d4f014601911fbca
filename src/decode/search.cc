#include "decode/search.h"

#include <algorithm>
#include <cmath>

#include "decode/beam_search.h"
#include "decode/sampling.h"

namespace pentad::decode {

double SearchOptions::LengthPenalty(int64_t length) const {
  const auto tokens = static_cast<double>(std::max<int64_t>(length, 1));
  return method == Method::kTransformersBeam
             ? std::pow(tokens, length_penalty.value_or(1))
             : std::pow((5 + tokens) / 6, length_penalty.value_or(0.6));
}

int64_t SearchOptions::CandidatesNeeded() const {
  // Sampling keeps whatever ties with the k-th token, so it looks a little further.
  constexpr int64_t kRoomForTies = 8, kMostRanked = 256;
  if (method == Method::kSample) return top_k > 0 && top_k < kMostRanked ? top_k + kRoomForTies : 0;
  // A beam must stay full after the end token and padding are set aside.
  return std::max((2 + std::ssize(steering.other_ends)) * beam, beam + 2);
}

int64_t SearchOptions::CandidatesToSteer() const {
  // Beyond this, ranking on the device saves nothing.
  constexpr int64_t kMostBans = 32;
  // Few tokens would repeat an n-gram at any one step.
  constexpr int64_t kUsualRepeats = 6;
  const int64_t bans = std::ssize(steering.banned) +
                       (steering.min_length > 1 ? 1 + std::ssize(steering.other_ends) : 0) +
                       (steering.no_repeat_ngram > 0 ? kUsualRepeats : 0);
  const auto is_single = [](const std::vector<int32_t>& run) { return run.size() == 1; };
  const bool bans_vary = bans > std::ranges::count_if(steering.banned, is_single);
  const bool needs_all = CandidatesNeeded() == 0 || bans > kMostBans ||
                         steering.no_repeat_ngram == 1 || steering.repetition_penalty != 1 ||
                         steering.presence_penalty != 0 || steering.frequency_penalty != 0 ||
                         !steering.labels.empty() || (steering.renormalizes && bans_vary);
  return needs_all ? 0 : CandidatesNeeded() + bans;
}

std::vector<int32_t> SearchOptions::ExcludedTokens() const {
  std::vector<int32_t> tokens;
  if (!steering.renormalizes || CandidatesToSteer() == 0) return tokens;
  for (const std::vector<int32_t>& run : steering.banned) tokens.push_back(run[0]);
  return tokens;
}

bool SearchOptions::CanUseCandidatesOf(const SearchOptions& other) const {
  const int64_t own = CandidatesToSteer(), given = other.CandidatesToSteer();
  return given == 0 || (own > 0 && own <= given && ExcludedTokens() == other.ExcludedTokens());
}

void Search::AddResult(Hypothesis hypothesis, int64_t most) {
  const auto place = std::find_if(results_.begin(), results_.end(), [&](const Hypothesis& other) {
    return other.score < hypothesis.score;
  });
  results_.insert(place, std::move(hypothesis));
  if (std::ssize(results_) > most) results_.pop_back();
}

std::unique_ptr<Search> MakeSearch(const SearchOptions& options, int64_t max_length,
                                   int64_t input_id, const text::SpecialIds& special,
                                   int64_t forced) {
  if (options.method == SearchOptions::Method::kSample) {
    return std::make_unique<Sampling>(options, max_length, input_id, special.end);
  }
  return std::make_unique<BeamSearch>(options, max_length, special, forced);
}

}  // namespace pentad::decode
