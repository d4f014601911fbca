#pragma once

#include <span>
#include <string>
#include <string_view>

namespace pentad::metrics {

struct AnswerScore {
  bool exact = false;
  double f1 = 0;  // From 0 to 1.
};

// SQuAD 1.1's scores, each against the answer that suits it best. Letter case, ASCII punctuation
// and the words "a", "an" and "the" do not count.
AnswerScore ScoreAnswer(std::string_view prediction, std::span<const std::string> answers);

}  // namespace pentad::metrics
