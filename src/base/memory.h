#pragma once

#include <cstddef>

#include "base/error.h"

namespace pentad {

// A caller that knows what the memory was for may say so in its place.
class OutOfMemoryError : public Error {
 public:
  using Error::Error;
};

// Zeroed memory aligned to a cache line. A large block takes physical pages only as it is touched.
class AlignedMemory {
 public:
  AlignedMemory() = default;
  explicit AlignedMemory(size_t bytes);
  AlignedMemory(AlignedMemory&& other) noexcept;
  AlignedMemory& operator=(AlignedMemory&& other) noexcept;
  ~AlignedMemory();

  // Worth asking for when the whole block is swept again and again.
  // `from` is a multiple of the page size.
  void PreferHugePages(size_t from = 0);

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace pentad
