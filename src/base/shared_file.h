#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

namespace pentad {

// A file that several processes fill at once, each at its own offsets. Opening makes it if it is
// not there and never empties it. Every failure names the path and the system's reason.
class SharedFile {
 public:
  explicit SharedFile(std::filesystem::path path);
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile();

  void WriteAt(uint64_t offset, std::span<const std::byte> bytes);
  // Returns once what this process wrote would survive a power cut.
  void Sync();

 private:
  [[noreturn]] void Fail() const;

  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace pentad
