#include "app/directory_lock.h"

#include "base/error.h"
#include "checkpoint/checkpoint_store.h"

namespace pentad::app {

File LockDirectory(const std::filesystem::path& directory) {
  MakeDirectories(directory);
  const std::filesystem::path lock_path = directory / ".lock";
  const bool is_ours = exists(lock_path) || checkpoint::CheckpointStore(directory).Latest();
  for (const char* name : {"config.gin", "metrics.jsonl"}) {
    if (is_ours || !exists(directory / name)) continue;
    throw InputError("training would overwrite {}. Move it, or use another directory.",
                     (directory / name).string());
  }
  File lock = File::Append(lock_path);
  if (!lock.TryLock()) {
    throw InputError("another run is training in {}. Stop it, or use another directory.",
                     directory.string());
  }
  return lock;
}

}  // namespace pentad::app
