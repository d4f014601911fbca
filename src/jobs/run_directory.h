#pragma once

#include <optional>

#include "base/files.h"
#include "checkpoint/checkpoint_store.h"
#include "plan/settings.h"

namespace pentad::jobs {

// Refuses what cannot be one.
std::filesystem::path ModelDirectoryOf(const plan::Settings& settings);

// The model directory of a run. With several processes, each makes one, and the leader holds the
// lock for all.
class RunDirectory {
 public:
  // Refuses a directory in which another run is training, and does not make a new one.
  explicit RunDirectory(std::filesystem::path path);

  checkpoint::CheckpointStore& store() { return store_; }

  // Makes it, locks it and tidies it, once the run is sure to start.
  void TakeOver();

 private:
  checkpoint::CheckpointStore store_;
  std::optional<File> lock_;
};

}  // namespace pentad::jobs
