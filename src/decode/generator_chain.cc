#include <algorithm>

#include "decode/generator.h"

namespace pentad::decode {

std::vector<Generator::Active*> Generator::AdvanceInChain() {
  std::vector<CachedDecoder::Row> rows;
  std::vector<float> scores;
  std::vector<int32_t> entries;
  for (const Active& input : active_) {
    const std::vector<Hypothesis>& live = input.search->live();
    for (int64_t rank = 0; rank < shape_.beam; ++rank) {
      // A beam that is not full is filled with rows that cannot be chosen.
      const bool is_live = rank < std::ssize(live);
      const int64_t own = is_live ? rank : 0;
      rows.push_back(input.RowAfter(live[own].tokens, input.histories[own]));
      // Relative to the best, they lose fewer digits.
      scores.push_back(is_live ? static_cast<float>(live[own].score - live[0].score)
                               : kImpossibleScore);
      entries.push_back(is_live ? input.histories[own].back() : -1);
    }
  }
  const int64_t steps = std::ranges::any_of(active_, &Active::samples) ? 1 : 1 + shape_.spare_steps;
  while (entries.size() < steps * rows.size()) entries.push_back(target_entries_.Take());
  const std::vector<CachedDecoder::ChainedStep> chain =
      decoder_.Chain(rows, scores, entries, options_.special.end);

  // Whether the device's rows after a step are the search's. A row's last entry names its parent.
  const auto guessed = [&](const Active& input, size_t first, int64_t step) {
    const Candidates& given = chain[step].candidates;
    for (size_t rank = 0; rank < input.histories.size(); ++rank) {
      const int32_t place = chain[step].choices[first + rank];
      if (input.search->live()[rank].tokens.back() != given.tokens[place] ||
          input.histories[rank].back() != entries[step * rows.size() + place / given.per_row])
        return false;
    }
    return true;
  };
  std::vector<Active*> left;
  size_t first = 0;
  for (Active& input : active_) {
    for (int64_t step = 0;; ++step) {
      if (!TakeRows(input, chain[step].candidates.Rows(first, input.histories.size()))) {
        left.push_back(&input);
        break;
      }
      if (input.search->done() || step + 1 == steps || !guessed(input, first, step)) break;
      const std::span<const int32_t> next =
          std::span(entries).subspan((step + 1) * rows.size() + first, input.histories.size());
      target_entries_.Share(next);
      for (size_t rank = 0; rank < next.size(); ++rank) input.histories[rank].push_back(next[rank]);
    }
    first += shape_.beam;
  }
  target_entries_.Release(std::span(entries).subspan(rows.size()));
  return left;
}

}  // namespace pentad::decode
