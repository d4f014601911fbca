#include "app/directory_lock.h"

#include "base/error.h"
#include "checkpoint/checkpoint_store.h"

namespace pentad::app {

namespace {

constexpr const char* kLockFile = ".lock";

bool IsUsedByRuns(const std::filesystem::path& directory) {
  std::error_code ignored;
  return exists(directory / kLockFile, ignored) || checkpoint::CheckpointStore(directory).Latest();
}

}  // namespace

File LockDirectory(const std::filesystem::path& directory) {
  MakeDirectories(directory);
  const bool is_ours = IsUsedByRuns(directory);
  for (const char* name : {"config.gin", "metrics.jsonl"}) {
    if (is_ours || !exists(directory / name)) continue;
    throw InputError("training would overwrite {}. Move it, or use another directory.",
                     (directory / name).string());
  }
  File lock = File::Append(directory / kLockFile);
  if (!lock.TryLock()) {
    throw InputError("another run is training in {}. Stop it, or use another directory.",
                     directory.string());
  }
  return lock;
}

std::optional<File> LockDirectoryIfUsed(const std::filesystem::path& directory) {
  return IsUsedByRuns(directory) ? std::optional(LockDirectory(directory)) : std::nullopt;
}

}  // namespace pentad::app
