#pragma once

#include "decode/search.h"

namespace pentad::decode {

// Best first; of two that tie, the lower id. Places that no finite score fills are left alone.
void Rank(std::span<const float> all, std::span<int32_t> tokens, std::span<float> scores);

// Applies a search's Steering, and a forced prefix, to the candidates that the model gives.
class Steerer {
 public:
  // Holds the result. One may serve many steerers in turn.
  struct Room {
    std::vector<int32_t> tokens;
    std::vector<float> scores, row;
  };

  Steerer(const SearchOptions& options, const text::SpecialIds& special,
          std::vector<int32_t> prefix, int64_t max_length)
      : options_(options), special_(special), prefix_(std::move(prefix)), max_length_(max_length) {}

  // False if so many of the likeliest tokens would repeat an n-gram that it must see them all.
  bool CanSteer(const Candidates& given, const std::vector<Hypothesis>& live) const;
  // Whether the end token of a hypothesis was forced on it.
  bool WasCut(const Hypothesis& hypothesis) const {
    return options_.steering.forces_end && std::ssize(hypothesis.tokens) + 1 >= max_length_;
  }

  // Gives each live hypothesis as many candidates as its search needs. One that has none left may
  // only end.
  Candidates Steer(const Candidates& given, const std::vector<Hypothesis>& live, Room& room) const;

 private:
  std::vector<int32_t> BannedAfter(const std::vector<int32_t>& tokens) const;
  void ScoreAll(const Candidates& row, const std::vector<int32_t>& tokens,
                std::vector<float>& scores) const;
  void KeepLabels(const std::vector<int32_t>& tokens, std::vector<float>& scores) const;

  SearchOptions options_;
  text::SpecialIds special_;
  std::vector<int32_t> prefix_;
  int64_t max_length_;
};

}  // namespace pentad::decode
