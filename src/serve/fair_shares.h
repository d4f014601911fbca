#pragma once

#include <cstdint>
#include <span>
#include <vector>

// How requests share the queue and the batch, so that a small one never waits for a large one.
namespace pentad::serve {

// A request's unfinished inputs. In a list of claims, those served longest ago come first.
struct Claim {
  int64_t waiting = 0, started = 0;
};

// The inputs that a new request would wait for, with its own. It goes in step with each other
// request, so what a larger one has beyond its size does not count.
int64_t QueueSeenBy(int64_t inputs, std::span<const Claim> claims);

// For each input that should now join a batch of that size, the place of its claim.
std::vector<size_t> InputsToStart(std::span<const Claim> claims, int64_t slots);

}  // namespace pentad::serve
