#pragma once

#include "decode/search.h"

namespace pentad::decode {

class BeamSearch final : public Search {
 public:
  BeamSearch(const SearchOptions& options, int64_t max_length, const text::SpecialIds& special,
             int64_t forced)
      : options_(options), max_length_(max_length), special_(special), forced_(forced) {}

  std::vector<int64_t> Advance(const Candidates& candidates) override;

 private:
  struct Extension {
    int64_t place;  // Among the candidates.
    double score;
  };

  // Best first. Of two that tie, the earlier candidate wins.
  std::vector<Extension> BestExtensions(const Candidates& candidates, size_t most) const;
  double Penalty(int64_t length) const { return options_.LengthPenalty(length - forced_); }
  bool IsSettled() const;

  SearchOptions options_;
  int64_t max_length_;
  text::SpecialIds special_;
  int64_t forced_, length_ = 0;
};

}  // namespace pentad::decode
