#pragma once

#include "base/error.h"
#include "base/files.h"

namespace pentad::app {

// Makes a model directory and keeps other runs out of it while the result lives. That also shows
// that it can be written to.
inline File LockDirectory(const std::filesystem::path& directory) {
  MakeDirectories(directory);
  File lock = File::Append(directory / ".lock");
  if (!lock.TryLock()) {
    throw InputError("another run is training in {}. Stop it, or use another directory.",
                     directory.string());
  }
  return lock;
}

}  // namespace pentad::app
