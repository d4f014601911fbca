#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "base/files.h"

namespace pentad::data {

class ArchiveReader;

// The bytes of a file, unpacked if its contents show it to be compressed or a zip archive.
class ByteSource {
 public:
  // Takes a path, "-" or "archive.zip/member". Reads nothing yet.
  explicit ByteSource(const std::filesystem::path& path);
  ~ByteSource();

  // Waits for some bytes and returns those that have arrived; none at the end.
  std::string Read();

  // Whether the file has bytes to give, or has ended.
  bool Ready() const;

  const std::string& name() const { return name_; }

 private:
  std::string ReadFirst();

  std::string name_;
  std::filesystem::path member_;
  File file_;
  bool started_ = false;
  std::unique_ptr<ArchiveReader> archive_;
};

}  // namespace pentad::data
