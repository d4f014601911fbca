#pragma once

#include <cstddef>
#include <memory>

#include <cstdint>
#include "base/files.h"

namespace pentad {

// Part of a file as memory, read page by page as it is touched. Writes go to private copies and
// never reach the file. It needs no open descriptor, and outlives the file's removal. Null where
// the file system, or a limit on memory, does not allow it.
std::shared_ptr<std::byte> MapCopyOnWrite(const File& file, uint64_t offset, size_t bytes);

}  // namespace pentad
