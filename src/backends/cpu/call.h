#pragma once

#include <cstdint>
#include <vector>

#include "backends/cpu/program.h"
#include "backends/cpu/token_layout.h"
#include "base/thread_pool.h"
#include "kernels/matmul.h"

namespace pentad::cpu {

class Communicator;
class Profile;

// Where everything is during one run.
struct Frame {
  struct Location {
    float* data = nullptr;
    // If not 0, the buffer holds only one tile, and each thread's copy is this far from the last.
    int64_t thread_stride = 0;
    // For a sum: each task's part, one after another.
    float* parts = nullptr;
    int64_t part_stride = 0;
    // For a variable: the form that it is in, or null if it is whole.
    const Packing* packing = nullptr;
  };

  int64_t Count(const Rows& rows) const {
    return rows.are_tokens() ? layouts[rows.layout].count() : rows.capacity;
  }

  std::vector<Location> locations;
  std::vector<TokenLayout> layouts;
  Location scratch;
  ThreadPool* pool = nullptr;
  Communicator* communicator = nullptr;
  Profile* profile = nullptr;
};

// One call of a step's kernel. Operands taken by rows point at the tile's first row.
class Call {
 public:
  Call(const Step& step, const Frame& frame, int thread, int64_t task, int64_t first_row = 0,
       int64_t rows = 0)
      : frame(frame), task(task), first_row(first_row), rows(rows), step_(step), thread_(thread) {}

  // Null for an absent operand.
  template <typename T = float>
  const T* in(size_t index) const {
    return reinterpret_cast<const T*>(AddressOf(step_.reads[index]));
  }
  template <typename T = float>
  T* out(size_t index = 0) const {
    return reinterpret_cast<T*>(AddressOf(step_.writes[index]));
  }
  float* sum(size_t index = 0) const {
    const Frame::Location& location = frame.locations[step_.sums[index]];
    return location.parts + task * location.part_stride;
  }
  float* scratch() const { return frame.scratch.data + thread_ * frame.scratch.thread_stride; }

  const Packing* PackingOf(size_t index) const {
    return frame.locations[step_.reads[index].buffer].packing;
  }
  // For an operand that is packed in any case.
  const Packing& PackingOf(size_t index, const Packing& asked) const {
    return PackingOf(index) != nullptr ? *PackingOf(index) : asked;
  }

  // The elements that this tile has of an operand.
  int64_t in_size(size_t index = 0) const { return rows * step_.reads[index].row_size; }
  int64_t out_size(size_t index = 0) const { return rows * step_.writes[index].row_size; }

  const Frame& frame;
  const int64_t task, first_row, rows;
  // What a later step of this tile will read from memory.
  kernels::Upcoming upcoming;

  float* AddressOf(const Access& access) const {
    if (!access) return nullptr;
    const Frame::Location& location = frame.locations[access.buffer];
    return location.data + (location.thread_stride != 0 ? thread_ * location.thread_stride
                                                        : first_row * access.row_size);
  }

 private:
  const Step& step_;
  const int thread_;
};

}  // namespace pentad::cpu
