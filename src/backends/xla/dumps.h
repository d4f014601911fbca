#pragma once

#include <fmt/format.h>

#include <atomic>
#include <filesystem>
#include <string>

#include "base/files.h"

namespace pentad::xla {

// Writes the text of each module to a numbered file, unless the folder is empty.
class Dumps {
 public:
  explicit Dumps(std::filesystem::path folder) : folder_(std::move(folder)) {
    if (!folder_.empty()) MakeDirectories(folder_);
  }

  // Returns the file, or nothing.
  std::filesystem::path Add(const std::string& text) {
    if (folder_.empty()) return {};
    std::filesystem::path file = folder_ / fmt::format("program_{:03}.mlir", count_++);
    WriteFileAtomically(file, text);
    return file;
  }

 private:
  const std::filesystem::path folder_;
  std::atomic<int> count_ = 0;
};

}  // namespace pentad::xla
