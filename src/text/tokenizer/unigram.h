#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pentad::text {

// The likeliest pieces of a word (Kudo 2018). SentencePiece would break some ties otherwise: the
// tokenizers library sums in double precision, and from the start of each word.
class Unigram {
 public:
  // The best way to reach each byte of a word. One thread reuses it from word to word.
  struct Step {
    double score = 0;
    int32_t id = -1, length = 0;
  };
  using Workspace = std::vector<Step>;

  // There is a piece for each score, and `scores` must outlive it.
  Unigram(std::span<const std::string> tokens, std::span<const double> scores, int32_t unknown,
          const std::set<int32_t>& never_used);

  // A run of unknown characters is one id.
  void AppendWord(std::string_view word, std::vector<int32_t>& ids, Workspace& steps) const;

 private:
  // A node's children end where those of the next node start.
  struct Node {
    uint32_t first_child = 0;
    int32_t id = -1;
  };

  std::span<const double> scores_;
  int32_t unknown_;
  double unknown_score_;
  // A trie, level by level, and the byte that leads to each of its nodes.
  std::vector<Node> nodes_;
  std::vector<unsigned char> labels_;
};

}  // namespace pentad::text
