#include "base/mapped_file.h"

#include <sys/mman.h>
#include <unistd.h>

namespace pentad {

std::shared_ptr<std::byte> MapCopyOnWrite(const File& file, uint64_t offset, size_t bytes) {
  const size_t lead = offset % sysconf(_SC_PAGESIZE), size = lead + bytes;
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file.descriptor(),
                     static_cast<off_t>(offset - lead));
  if (start == MAP_FAILED) return nullptr;
  return {static_cast<std::byte*>(start) + lead,
          [start, size](std::byte*) { munmap(start, size); }};
}

}  // namespace pentad
