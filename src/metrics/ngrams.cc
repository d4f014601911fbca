#include "metrics/ngrams.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace pentad::metrics {

Ngrams::Ngrams(std::u32string_view symbols, size_t order) {
  for (size_t start = 0; start + order <= symbols.size(); ++start) {
    sorted_.push_back(symbols.substr(start, order));
  }
  std::sort(sorted_.begin(), sorted_.end());
}

void Ngrams::Unite(const Ngrams& other) {
  std::vector<std::u32string_view> united;
  std::set_union(sorted_.begin(), sorted_.end(), other.sorted_.begin(), other.sorted_.end(),
                 std::back_inserter(united));
  sorted_ = std::move(united);
}

int64_t Ngrams::CountShared(const Ngrams& other) const {
  std::vector<std::u32string_view> shared;
  std::set_intersection(sorted_.begin(), sorted_.end(), other.sorted_.begin(), other.sorted_.end(),
                        std::back_inserter(shared));
  return static_cast<int64_t>(shared.size());
}

double FMeasure(int64_t shared, int64_t size, int64_t other_size) {
  return shared == 0 ? 0 : 2 * static_cast<double>(shared) / static_cast<double>(size + other_size);
}

double NgramFMeasure(std::u32string_view a, std::u32string_view b, size_t order) {
  const Ngrams first(a, order), second(b, order);
  return FMeasure(first.CountShared(second), first.size(), second.size());
}

}  // namespace pentad::metrics
