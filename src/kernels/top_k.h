#pragma once

#include <cstdint>

// The largest elements of a row. Of equal ones, the earlier wins and comes first.
namespace pentad::kernels {

// Some elements with their indices.
struct Ranked {
  float* values;
  int32_t* indices;
  int64_t count;
};

// In floats, for both functions below.
int64_t TopKScratchSize(int64_t size, int64_t count);

// Fills `best` with the largest of `x`, best first.
void TopK(const float* x, int64_t size, const Ranked& best, float* scratch);

// The places that KeepLargest needs for `count` elements.
int64_t KeptPlaces(int64_t count);

// Whether KeepLargest could pass over elements that are at most `largest`.
inline bool KeepsNoneUpTo(float largest, const Ranked& best) {
  return KeptPlaces(best.count) == best.count && largest <= best.values[best.count - 1];
}

// Goes on with more elements, whose indices count from `first_index`. `best` has KeptPlaces(),
// which start as negative infinities. They are left with the largest among them, for TopK to
// finish.
void KeepLargest(const float* x, int64_t size, int64_t first_index, const Ranked& best,
                 float* scratch);

}  // namespace pentad::kernels
