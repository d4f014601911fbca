#pragma once

#include <string_view>

namespace pentad::metrics {

// F-measures from 0 to 1.
struct RougeScore {
  double unigrams = 0;
  double bigrams = 0;
  // ROUGE-Lsum: longest common subsequences, sentence by sentence.
  double subsequences = 0;
};

// ROUGE (Lin 2004) as T5 calls the rouge-score package: words are runs of ASCII letters and digits,
// unstemmed, and a sentence ends at a newline or " . ".
RougeScore Rouge(std::string_view prediction, std::string_view reference);

}  // namespace pentad::metrics
