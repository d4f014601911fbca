#include "text/tokenizer/bpe.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/random.h"
#include "text/unicode.h"

namespace pentad::text {

Bpe::Bpe(std::span<const std::string> tokens, std::span<const Merge> merges)
    : merges_(merges),
      partners_(merges.size()),
      first_partner_(tokens.size() + 1),
      may_join_(size_t{1} << 22) {
  edges_.reserve(tokens.size());
  for (std::string_view token : tokens) {
    if (token.empty()) token = " ";
    std::string_view last = token.substr(StartOfCharacter(token, token.size() - 1));
    edges_.push_back({MixBits(TakeCharacter(token)), FoldIn(1, TakeCharacter(last))});
  }
  for (const Merge& merge : merges) ++first_partner_[merge.left];
  std::partial_sum(first_partner_.begin(), first_partner_.end(), first_partner_.begin());
  for (int32_t rank = 0; const Merge& merge : merges) {
    partners_[--first_partner_[merge.left]] = {merge.right, rank++};
    may_join_[SeamOf(merge.left, merge.right)] = true;
  }
  // Of a merge that is listed twice, the later place counts.
  for (size_t left = 0; left < tokens.size(); ++left) {
    std::sort(partners_.begin() + first_partner_[left],
              partners_.begin() + first_partner_[left + 1], [](const Partner& a, const Partner& b) {
                return a.right != b.right ? a.right < b.right : a.rank > b.rank;
              });
  }
}

size_t Bpe::SeamOf(int32_t left, int32_t right) const {
  return (edges_[left].last ^ edges_[right].first) & (may_join_.size() - 1);
}

int32_t Bpe::RankOf(int32_t left, int32_t right) const {
  const auto end = partners_.begin() + first_partner_[left + 1];
  const auto found = std::ranges::lower_bound(partners_.begin() + first_partner_[left], end, right,
                                              {}, &Partner::right);
  return found != end && found->right == right ? found->rank : -1;
}

// Leaves the result in work.symbols, linked from the first.
void Bpe::MergeRun(std::span<const int32_t> run, Workspace& work) const {
  std::vector<Workspace::Symbol>& symbols = work.symbols;
  const auto count = static_cast<int32_t>(run.size());
  symbols.clear();
  for (int32_t at = 0; at < count; ++at) symbols.push_back({run[at], at - 1, at + 1});
  const auto offer = [&](int32_t at) {
    if (at < 0 || symbols[at].next == count) return;
    const int32_t rank = RankOf(symbols[at].id, symbols[symbols[at].next].id);
    if (rank < 0) return;
    work.heap.push_back(static_cast<uint64_t>(rank) << 32 | static_cast<uint32_t>(at));
    std::ranges::push_heap(work.heap, std::greater<>());
  };
  for (int32_t at = 0; at < count; ++at) offer(at);
  while (!work.heap.empty()) {
    std::ranges::pop_heap(work.heap, std::greater<>());
    const Merge& merge = merges_[work.heap.back() >> 32];
    const auto at = static_cast<int32_t>(work.heap.back() & UINT32_MAX);
    work.heap.pop_back();
    Workspace::Symbol& left = symbols[at];
    if (left.id != merge.left || left.next == count || symbols[left.next].id != merge.right)
      continue;
    symbols[left.next].id = -1;
    left.id = merge.joined;
    left.next = symbols[left.next].next;
    if (left.next < count) symbols[left.next].previous = at;
    offer(left.previous);
    offer(at);
  }
}

void Bpe::MergeWord(std::vector<int32_t>& ids, size_t start, Workspace& work) const {
  size_t written = start;
  for (size_t end = start; start < ids.size(); start = end) {
    ++end;
    while (end < ids.size() && may_join_[SeamOf(ids[end - 1], ids[end])]) ++end;
    MergeRun(std::span(ids).subspan(start, end - start), work);
    for (size_t at = 0; at < end - start; at = work.symbols[at].next)
      ids[written++] = work.symbols[at].id;
  }
  ids.resize(written);
}

}  // namespace pentad::text
