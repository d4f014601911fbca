#include "serve/fair_shares.h"

#include <algorithm>

namespace pentad::serve {
namespace {

// This part of the batch is kept for requests that have nothing in it, so that they start at once.
constexpr int64_t kSlotsPerSpareSlot = 16;

}  // namespace

int64_t QueueSeenBy(int64_t inputs, std::span<const Claim> claims) {
  int64_t total = inputs;
  for (const Claim& claim : claims) total += std::min(inputs, claim.waiting + claim.started);
  return total;
}

std::vector<size_t> InputsToStart(std::span<const Claim> claims, int64_t slots) {
  // On a processor a step takes as long as its rows, so a fuller batch would slow the others.
  const bool is_shared = std::ranges::count_if(claims, [](const Claim& claim) {
                           return claim.waiting + claim.started > 0;
                         }) > 1;
  const int64_t most_each = is_shared ? (slots + 1) / 2 : slots;
  int64_t free = slots, waiting = 0, newcomers = 0;
  std::vector<int64_t> left;
  for (const Claim& claim : claims) {
    free -= claim.started;
    left.push_back(std::clamp<int64_t>(most_each - claim.started, 0, claim.waiting));
    waiting += left.back();
    if (left.back() > 0 && claim.started == 0) ++newcomers;
  }

  std::vector<size_t> chosen;
  const auto go_round = [&](int64_t slots_to_leave, bool newcomers_only) {
    const size_t before = chosen.size();
    for (size_t place = 0; place < claims.size() && free > slots_to_leave; ++place) {
      if (left[place] == 0 || (newcomers_only && claims[place].started > 0)) continue;
      chosen.push_back(place);
      --left[place];
      --free;
    }
    return chosen.size() > before;
  };
  // Waiting until a quarter of the slots are free gives the encoder a batch worth running.
  const int64_t spare = slots / kSlotsPerSpareSlot;
  const bool fills_up = 4 * free >= slots || waiting <= free - spare;
  if (fills_up || newcomers <= free) go_round(0, /*newcomers_only=*/true);
  while (fills_up && go_round(spare, /*newcomers_only=*/false)) continue;
  return chosen;
}

}  // namespace pentad::serve
