#pragma once

#include <filesystem>
#include <optional>

#include "base/files.h"
#include "train/event_file.h"

namespace pentad::train {

// DIR/metrics.jsonl, and the same figures for TensorBoard in DIR/train.
class MetricsLog {
 public:
  // Drops what was logged after `resumed_step`: those steps are about to be taken again.
  MetricsLog(const std::filesystem::path& directory, int64_t resumed_step);

  void Write(int64_t step, const Scalars& scalars);
  void Sync() { lines_->Sync(); }

 private:
  std::optional<File> lines_;
  std::optional<EventFile> events_;
};

}  // namespace pentad::train
