#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "checkpoint/checkpoint.h"

namespace pentad::checkpoint {

// The checkpoints of a model directory, each in a folder checkpoint_<step>. Only Save and
// RemoveLeftovers write, and only one process may call them. Killing it at any moment loses no
// finished checkpoint and exposes no unfinished one.
class CheckpointStore {
 public:
  // The directory need not exist yet.
  explicit CheckpointStore(std::filesystem::path directory);

  const std::filesystem::path& directory() const { return directory_; }

  // In rising order.
  std::vector<int64_t> Steps() const;
  std::optional<int64_t> Latest() const;
  // The step that the latest checkpoint marks as best, or else the latest. Empty if there are none.
  std::optional<int64_t> Best() const;

  // A step that is not there is an InputError that lists those that are.
  std::filesystem::path FolderOf(int64_t step) const;
  Checkpoint Load(int64_t step, Contents contents = Contents::kEverything) const;

  // Replaces any checkpoint of the same step. Then removes all but the last `keep_last`, the best
  // and this one; without `keep_last`, removes none.
  void Save(const Checkpoint& checkpoint, std::optional<int64_t> keep_last);

  // Tidies up after a save that was killed.
  void RemoveLeftovers();

 private:
  void Prune(const Checkpoint& saved, int64_t keep_last);

  std::filesystem::path directory_;
};

// The folder, for ReadCheckpoint, that a user means by MODEL and --step. MODEL is a model
// directory, which stands for its best checkpoint, or one checkpoint's folder.
std::filesystem::path ResolveModel(const std::filesystem::path& model,
                                   std::optional<int64_t> step = std::nullopt);

}  // namespace pentad::checkpoint
