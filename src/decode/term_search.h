#pragma once

#include "decode/search.h"

namespace pentad::decode {

// A beam search whose outputs contain some terms. As in Post and Vilar 2018, "Fast Lexically
// Constrained Decoding with Dynamic Beam Allocation", each hypothesis is also offered the next
// token of each term that it lacks, and the beam is shared among banks, each of the hypotheses
// that have written the same number of the terms' tokens.
class TermSearch final : public Search {
 public:
  // Each term is a list of the ways to write it. The beam must be at least 2.
  TermSearch(const SearchOptions& options, int64_t max_length, const text::SpecialIds& special,
             std::vector<TokenLists> terms);

  bool needs_all_ids() const override;
  std::vector<int64_t> Advance(const Candidates& candidates) override;

 private:
  struct Progress {
    std::vector<bool> met;
    // The place after the last term, before which no other can begin.
    size_t free_from = 0;
    // Of the terms that are met, and of the one under way.
    int64_t met_tokens = 0, begun_tokens = 0;

    bool is_complete() const;
  };
  struct Extension {
    int64_t parent;
    Hypothesis hypothesis;
    Progress progress;
    int turn = 0;
  };

  // Calls visit(term, way, tokens of it that are written) for each way to write a missing term.
  template <typename Visit>
  void ForEachMissing(const std::vector<int32_t>& tokens, const Progress& progress,
                      const Visit& visit) const;
  Progress After(const std::vector<int32_t>& tokens, Progress progress) const;
  void Extend(int64_t parent, const Candidates& candidates, std::vector<Extension>& extensions);

  SearchOptions options_;
  int64_t max_length_, length_ = 0;
  text::SpecialIds special_;
  std::vector<TokenLists> terms_;
  std::vector<Progress> progress_;  // Of each live hypothesis.
};

}  // namespace pentad::decode
