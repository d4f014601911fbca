#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace pentad::metrics {

// A multiset of the n-grams of one order. It points into the symbols that it was made from.
class Ngrams {
 public:
  Ngrams() = default;
  // A symbol is a character, or a number that stands for a word.
  Ngrams(std::u32string_view symbols, size_t order);

  // Raises the count of each n-gram to its count in `other`.
  void Unite(const Ngrams& other);
  // The sum, over n-grams, of the smaller of their two counts.
  int64_t CountShared(const Ngrams& other) const;
  int64_t size() const { return static_cast<int64_t>(sorted_.size()); }

 private:
  std::vector<std::u32string_view> sorted_;
};

// The harmonic mean of precision and recall, for two sets with `shared` members in common.
double FMeasure(int64_t shared, int64_t size, int64_t other_size);

double NgramFMeasure(std::u32string_view a, std::u32string_view b, size_t order);

}  // namespace pentad::metrics
