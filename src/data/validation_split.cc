#include "data/validation_split.h"

#include <algorithm>
#include <numeric>

#include "base/log.h"
#include "base/random.h"
#include "text/unicode.h"

namespace pentad::data {
namespace {

constexpr int64_t kPairsPerHeldOutPair = 10;
// Targets are labels if there are at most so many, with at least so many sources for each.
constexpr int64_t kMostLabels = 1000;
constexpr int64_t kFewestSourcesPerLabel = 3;
// Keeps these draws apart from each epoch's shuffle, which uses the same seed.
constexpr uint64_t kSplitStream = HashText("validation split");

// The hash of a sentence's key, and the index of its pair. A collision only joins two groups.
using SentenceUse = std::pair<uint64_t, size_t>;

std::vector<SentenceUse> SortedUses(const std::vector<TextPair>& pairs,
                                    std::string TextPair::*side) {
  std::vector<SentenceUse> uses(pairs.size());
  for (size_t i = 0; i < pairs.size(); ++i) {
    uses[i] = {HashText(text::ComparisonKey(pairs[i].*side)), i};
  }
  std::sort(uses.begin(), uses.end());
  return uses;
}

int64_t DistinctSentences(const std::vector<SentenceUse>& uses) {
  int64_t count = 0;
  for (size_t i = 0; i < uses.size(); ++i) count += i == 0 || uses[i].first != uses[i - 1].first;
  return count;
}

// For each pair, the index of the first pair that a chain of shared sentences links it to.
std::vector<size_t> GroupLeaders(const std::vector<TextPair>& pairs) {
  std::vector<SentenceUse> uses = SortedUses(pairs, &TextPair::source);
  const std::vector<SentenceUse> targets = SortedUses(pairs, &TextPair::target);
  const int64_t labels = DistinctSentences(targets);
  if (labels <= kMostLabels && labels * kFewestSourcesPerLabel <= DistinctSentences(uses)) {
    LogInfo("the targets look like labels, so validation shares them with training, but no source");
  } else {
    const auto middle = uses.insert(uses.end(), targets.begin(), targets.end());
    std::inplace_merge(uses.begin(), middle, uses.end());
  }

  std::vector<size_t> leaders(pairs.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](size_t pair) {
    while (leaders[pair] != pair) pair = leaders[pair] = leaders[leaders[pair]];
    return pair;
  };
  for (size_t i = 1; i < uses.size(); ++i) {
    if (uses[i].first != uses[i - 1].first) continue;
    const size_t a = leader_of(uses[i - 1].second);
    const size_t b = leader_of(uses[i].second);
    leaders[std::max(a, b)] = std::min(a, b);
  }
  for (size_t i = 0; i < leaders.size(); ++i) leaders[i] = leader_of(i);
  return leaders;
}

}  // namespace

ValidationSplit SplitForValidation(std::vector<TextPair> pairs, int64_t wanted, uint64_t seed) {
  int64_t room = std::min<int64_t>(wanted, std::ssize(pairs) / kPairsPerHeldOutPair);
  if (room <= 0) return {std::move(pairs), {}};

  const std::vector<size_t> leaders = GroupLeaders(pairs);
  std::vector<int64_t> group_sizes(pairs.size());
  std::vector<size_t> groups;
  for (const size_t leader : leaders) {
    if (group_sizes[leader]++ == 0) groups.push_back(leader);
  }
  Random(seed, kSplitStream).Shuffle(groups);

  // For each group held out, where its next pair goes.
  constexpr int64_t kKept = -1;
  std::vector<int64_t> next_slot(pairs.size(), kKept);
  int64_t held_out = 0;
  for (const size_t group : groups) {
    if (group_sizes[group] > room) continue;
    next_slot[group] = held_out;
    held_out += group_sizes[group];
    room -= group_sizes[group];
  }

  ValidationSplit split;
  split.valid.resize(held_out);
  split.train.reserve(pairs.size() - held_out);
  for (size_t i = 0; i < pairs.size(); ++i) {
    int64_t& slot = next_slot[leaders[i]];
    if (slot == kKept) {
      split.train.push_back(std::move(pairs[i]));
    } else {
      split.valid[slot++] = std::move(pairs[i]);
    }
  }
  return split;
}

}  // namespace pentad::data
