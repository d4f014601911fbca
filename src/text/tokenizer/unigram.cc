#include "text/tokenizer/unigram.h"

#include <algorithm>
#include <queue>

#include "text/unicode.h"

namespace pentad::text {
namespace {

// How far an unknown character scores below the rarest piece.
constexpr double kUnknownPenalty = 10;

}  // namespace

Unigram::Unigram(std::span<const std::string> tokens, std::span<const double> scores,
                 int32_t unknown, const std::set<int32_t>& never_used)
    : scores_(scores),
      unknown_(unknown),
      unknown_score_(std::ranges::min(scores) - kUnknownPenalty),
      labels_(1) {
  std::vector<int32_t> sorted;
  for (int32_t id = 0; id < std::ssize(scores); ++id) {
    if (!never_used.contains(id)) sorted.push_back(id);
  }
  std::ranges::stable_sort(sorted, {}, [&](int32_t id) { return std::string_view(tokens[id]); });

  // The pieces that share their first `depth` bytes.
  struct Group {
    size_t first, end, depth;
  };
  std::queue<Group> groups;
  for (groups.push({0, sorted.size(), 0}); !groups.empty(); groups.pop()) {
    auto [first, end, depth] = groups.front();
    Node& node = nodes_.emplace_back(Node{static_cast<uint32_t>(labels_.size())});
    while (first < end && tokens[sorted[first]].size() == depth) node.id = sorted[first++];
    for (size_t next = first; first < end; first = next) {
      const char label = tokens[sorted[first]][depth];
      while (next < end && tokens[sorted[next]][depth] == label) ++next;
      labels_.push_back(label);
      groups.push({first, next, depth + 1});
    }
  }
  nodes_.push_back({static_cast<uint32_t>(labels_.size())});
}

void Unigram::AppendWord(std::string_view word, std::vector<int32_t>& ids, Workspace& steps) const {
  steps.assign(word.size() + 1, {});
  for (std::string_view rest = word; !rest.empty();) {
    const size_t start = word.size() - rest.size();
    TakeCharacter(rest);
    const size_t end_of_character = word.size() - rest.size();
    const auto offer = [&](size_t end, int32_t id, double score) {
      score += steps[start].score;
      if (steps[end].id < 0 || score > steps[end].score)
        steps[end] = {score, id, static_cast<int32_t>(end - start)};
    };
    bool is_known = false;
    for (size_t end = start, node = 0; end < word.size();) {
      const auto label = static_cast<unsigned char>(word[end++]);
      const auto last = labels_.begin() + nodes_[node + 1].first_child;
      const auto child = std::lower_bound(labels_.begin() + nodes_[node].first_child, last, label);
      if (child == last || *child != label) break;
      node = child - labels_.begin();
      if (nodes_[node].id < 0) continue;
      offer(end, nodes_[node].id, scores_[nodes_[node].id]);
      is_known |= end == end_of_character;
    }
    if (!is_known) offer(end_of_character, unknown_, unknown_score_);
  }
  const ptrdiff_t first = std::ssize(ids);
  for (size_t end = word.size(); end > 0; end -= steps[end].length) {
    if (steps[end].id != unknown_ || std::ssize(ids) == first || ids.back() != unknown_)
      ids.push_back(steps[end].id);
  }
  std::reverse(ids.begin() + first, ids.end());
}

}  // namespace pentad::text
