#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "base/files.h"

namespace pentad::train {

using Scalars = std::map<std::string, double>;

// Writes scalars for TensorBoard: Event messages in TFRecord framing.
class EventFile {
 public:
  explicit EventFile(const std::filesystem::path& path);

  void Write(int64_t step, double unix_seconds, const Scalars& scalars);

 private:
  void WriteEvent(double unix_seconds, const std::string& fields);

  File file_;
};

}  // namespace pentad::train
