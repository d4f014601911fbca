#pragma once

#include <map>

#include "decode/search.h"

namespace pentad::decode {

// Follows any search, so that its results can be given their TokenOdds. It must see all ids.
class OddsRecorder {
 public:
  OddsRecorder(int64_t alternatives, int32_t end_token)
      : alternatives_(alternatives), end_token_(end_token) {}

  // Call these around each step of the search, with the model's own candidates.
  void Before(const Search& search, const Candidates& given);
  void After(const Search& search, const Candidates& given);

  std::vector<TokenOdds> OddsOf(const Hypothesis& result) const;

 private:
  // A start that some hypothesis has had. The first is the empty one.
  struct Node {
    float log_probability = 0;  // Of its last token.
    size_t row = 0;             // Among the candidates, while it is live.
    std::vector<std::pair<int32_t, float>> likeliest_next = {};
    std::map<int32_t, size_t> children = {};
  };

  std::vector<int32_t> TokensOf(const Hypothesis& hypothesis) const;
  size_t NodeOf(std::span<const int32_t> tokens) const;

  int64_t alternatives_;
  int32_t end_token_;
  std::vector<Node> nodes_ = std::vector<Node>(1);
};

}  // namespace pentad::decode
