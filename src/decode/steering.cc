#include "decode/steering.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace pentad::decode {
namespace {

bool EndsWith(std::span<const int32_t> tokens, std::span<const int32_t> end) {
  return end.size() <= tokens.size() && std::ranges::equal(tokens.last(end.size()), end);
}

}  // namespace

void Rank(std::span<const float> all, std::span<int32_t> tokens, std::span<float> scores) {
  for (size_t id = 0; id < all.size(); ++id) {
    if (all[id] <= scores.back()) continue;
    size_t place = scores.size() - 1;
    for (; place > 0 && scores[place - 1] < all[id]; --place) {
      scores[place] = scores[place - 1];
      tokens[place] = tokens[place - 1];
    }
    scores[place] = all[id];
    tokens[place] = static_cast<int32_t>(id);
  }
}

bool Steerer::CanSteer(const Candidates& given, const std::vector<Hypothesis>& live) const {
  if (given.tokens.empty() || options_.steering.no_repeat_ngram == 0) return true;
  for (size_t index = 0; index < live.size(); ++index) {
    const std::vector<int32_t> banned = BannedAfter(live[index].tokens);
    const auto is_left = [&](int32_t token) { return std::ranges::count(banned, token) == 0; };
    if (std::ranges::count_if(given.Rows(index, 1).tokens, is_left) < options_.CandidatesNeeded())
      return false;
  }
  return true;
}

Candidates Steerer::Steer(const Candidates& given, const std::vector<Hypothesis>& live,
                          Room& room) const {
  const Steering& steering = options_.steering;
  if (live[0].tokens.size() < prefix_.size() || WasCut(live[0])) {
    room.tokens.assign(live.size(),
                       WasCut(live[0]) ? special_.end : prefix_[live[0].tokens.size()]);
    room.scores.assign(live.size(), 0);
    return {1, room.tokens, room.scores};
  }
  const int64_t needed = options_.CandidatesNeeded();
  const int64_t width = needed > 0 ? std::min(needed, given.per_row) : given.per_row;
  room.tokens.assign(needed > 0 ? live.size() * width : 0, special_.end);
  room.scores.assign(live.size() * width, -INFINITY);
  for (size_t index = 0; index < live.size(); ++index) {
    const Candidates row = given.Rows(index, 1);
    const std::span<int32_t> tokens =
        std::span(room.tokens).subspan(needed > 0 ? index * width : 0, needed > 0 ? width : 0);
    const std::span<float> scores = std::span(room.scores).subspan(index * width, width);
    if (row.tokens.empty()) {
      ScoreAll(row, live[index].tokens, room.row);
      needed > 0 ? Rank(room.row, tokens, scores)
                 : void(std::ranges::copy(room.row, scores.begin()));
    } else {
      const std::vector<int32_t> banned = BannedAfter(live[index].tokens);
      for (int64_t i = 0, kept = 0; i < row.per_row && kept < width; ++i) {
        if (std::ranges::count(banned, row.tokens[i]) > 0 ||
            (steering.vocabulary_size > 0 && row.tokens[i] >= steering.vocabulary_size))
          continue;
        tokens[kept] = row.tokens[i];
        scores[kept++] = row.log_probabilities[i];
      }
    }
    for (const int32_t other : steering.other_ends) {
      std::ranges::replace(tokens, other, special_.end);
      if (needed > 0 || other >= width) continue;
      scores[special_.end] = std::log(std::exp(scores[special_.end]) + std::exp(scores[other]));
      scores[other] = -INFINITY;
    }
    if (std::ranges::all_of(scores, [](float score) { return score == -INFINITY; })) {
      constexpr float kLastResort = -100;
      scores[needed > 0 ? 0 : special_.end] = kLastResort;
    }
  }
  return {width,
          room.tokens,
          room.scores,
          {},
          given.tokens.empty() ? given.log_probabilities : std::span<const float>()};
}

std::vector<int32_t> Steerer::BannedAfter(const std::vector<int32_t>& tokens) const {
  const Steering& steering = options_.steering;
  std::vector<int32_t> banned;
  if (std::ssize(tokens) + 1 < steering.min_length) {
    banned = steering.other_ends;
    banned.push_back(special_.end);
  }
  for (const std::vector<int32_t>& run : steering.banned) {
    if (EndsWith(tokens, std::span(run).first(run.size() - 1))) banned.push_back(run.back());
  }
  if (steering.no_repeat_ngram == 0) return banned;
  std::vector<int32_t> all = {special_.decoder_start};
  all.insert(all.end(), tokens.begin(), tokens.end());
  const size_t size = steering.no_repeat_ngram;
  for (size_t start = 0; start + size <= all.size(); ++start) {
    if (EndsWith(all, std::span(all).subspan(start, size - 1)))
      banned.push_back(all[start + size - 1]);
  }
  return banned;
}

void Steerer::ScoreAll(const Candidates& row, const std::vector<int32_t>& tokens,
                       std::vector<float>& scores) const {
  const Steering& steering = options_.steering;
  scores.assign(row.log_probabilities.begin(), row.log_probabilities.end());
  if (const auto penalty = static_cast<float>(steering.repetition_penalty); penalty != 1) {
    // transformers penalises log-probabilities in a beam, and logits otherwise.
    const bool is_beam = options_.beam > 1 && options_.method != SearchOptions::Method::kSample;
    const float shift = is_beam ? 0 : row.log_sums[0];
    const auto penalize = [&](int32_t token) {
      const float score = row.log_probabilities[token] + shift;
      scores[token] = (score < 0 ? score * penalty : score / penalty) - shift;
    };
    penalize(special_.decoder_start);
    std::ranges::for_each(tokens, penalize);
  }
  if (steering.presence_penalty != 0 || steering.frequency_penalty != 0) {
    for (const int32_t token : tokens)
      scores[token] -= static_cast<float>(steering.frequency_penalty);
    for (const int32_t token : std::set(tokens.begin(), tokens.end()))
      scores[token] -= static_cast<float>(steering.presence_penalty);
  }
  for (const int32_t token : BannedAfter(tokens)) {
    if (token < row.per_row) scores[token] = -INFINITY;
  }
  if (steering.vocabulary_size > 0 && steering.vocabulary_size < row.per_row)
    std::fill(scores.begin() + steering.vocabulary_size, scores.end(), -INFINITY);
  if (!steering.labels.empty()) KeepLabels(tokens, scores);
  if (!steering.renormalizes) return;
  double total = 0;
  for (const float score : scores) total += std::exp(score);
  const auto shift = static_cast<float>(total > 0 ? std::log(total) : 0);
  for (float& score : scores) score -= shift;
}

void Steerer::KeepLabels(const std::vector<int32_t>& tokens, std::vector<float>& scores) const {
  std::vector<std::pair<int32_t, float>> kept;
  for (const std::vector<int32_t>& label : options_.steering.labels) {
    const auto [own, next] = std::ranges::mismatch(tokens, label);
    if (own != tokens.end()) continue;
    const int32_t token = next == label.end() ? special_.end : *next;
    kept.emplace_back(token, scores.at(token));
  }
  std::ranges::fill(scores, -INFINITY);
  for (const auto& [token, score] : kept) scores[token] = score;
}

}  // namespace pentad::decode
