#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace pentad::text {

// Three ids. Bundles store it as it lies in memory.
struct Merge {
  int32_t left, right, joined;
};

// Byte-pair encoding (Sennrich et al. 2016), as the tokenizers library applies it: the earliest
// merge of the list first, and the leftmost of equals.
class Bpe {
 public:
  // Memory that one thread reuses from word to word.
  struct Workspace {
    struct Symbol {
      int32_t id, previous, next;
    };
    std::vector<Symbol> symbols;
    // A merge's place in the list, above the position of its left symbol.
    std::vector<uint64_t> heap;
  };

  // `merges` must outlive it.
  Bpe(std::span<const std::string> tokens, std::span<const Merge> merges);

  // Merges the word that is the end of `ids`, from `start` on.
  void MergeWord(std::vector<int32_t>& ids, size_t start, Workspace& work) const;

 private:
  struct Partner {
    int32_t right, rank;
  };
  // Hashes of a token's first and last character.
  struct Edges {
    uint32_t first, last;
  };

  // -1 if there is no such merge.
  int32_t RankOf(int32_t left, int32_t right) const;
  size_t SeamOf(int32_t left, int32_t right) const;
  void MergeRun(std::span<const int32_t> run, Workspace& work) const;

  std::span<const Merge> merges_;
  // Those of one left id are together, in the order of the right.
  std::vector<Partner> partners_;
  std::vector<uint32_t> first_partner_;
  std::vector<Edges> edges_;
  // By SeamOf, whether some merge may join the two characters that meet there. Cutting at the other
  // seams changes no id, and keeps the heap small for Gemma, whose whole text is one word.
  std::vector<bool> may_join_;
};

}  // namespace pentad::text
