#pragma once

#include <string>
#include <vector>

#include "metrics/corpus.h"

namespace pentad::metrics {

struct ChrfScore {
  double score = 0;  // From 0 to 100.
  std::string signature;
};

// chrF2 (Popovic 2015) as sacrebleu computes it: character n-grams up to 6, white space ignored.
// `references[r][i]` is the r-th reference for `hypotheses[i]`. An empty corpus scores 0.
ChrfScore CorpusChrf(const Lines& hypotheses, const std::vector<Lines>& references);

}  // namespace pentad::metrics
