#include "base/memory.h"

#include <sys/mman.h>

#include <cstring>
#include <new>
#include <utility>

namespace pentad {
namespace {

constexpr std::align_val_t kCacheLine{64};

// AddressSanitizer only guards memory that comes from the heap.
#ifdef __SANITIZE_ADDRESS__
constexpr size_t kSmallestMapping = size_t{1} << 30;
#else
constexpr size_t kSmallestMapping = size_t{1} << 20;
#endif

}  // namespace

AlignedMemory::AlignedMemory(size_t bytes) : size_(bytes) {
  if (bytes < kSmallestMapping) {
    data_ = static_cast<std::byte*>(std::memset(operator new(bytes, kCacheLine), 0, bytes));
    return;
  }
  void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    throw OutOfMemoryError(
        "out of memory: {} MiB more were needed. Use a smaller batch, length or model.",
        bytes >> 20);
  }
  data_ = static_cast<std::byte*>(mapping);
}

AlignedMemory::AlignedMemory(AlignedMemory&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}

AlignedMemory& AlignedMemory::operator=(AlignedMemory&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

AlignedMemory::~AlignedMemory() {
  if (size_ >= kSmallestMapping) {
    munmap(data_, size_);
  } else {
    operator delete(data_, kCacheLine);
  }
}

void AlignedMemory::PreferHugePages([[maybe_unused]] size_t from) {
#ifdef MADV_HUGEPAGE
  if (size_ >= kSmallestMapping + from) madvise(data_ + from, size_ - from, MADV_HUGEPAGE);
#endif
}

}  // namespace pentad
