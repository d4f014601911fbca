#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>

#include "base/files.h"

struct archive;

namespace pentad::data {

enum class Container { kStream, kZip };

// The bytes that have arrived, up to a block's worth; none at the end of the file.
std::string ReadBlock(File& file);

// Unpacks a compressed stream, or one member of a zip archive.
class ArchiveReader {
 public:
  // `head` is what has already been read from `file`, which must outlive this reader. With no
  // `member`, a zip archive must hold exactly one file that looks like data.
  ArchiveReader(File& file, std::string head, Container container, std::string name,
                std::string member);

  // The next block; empty at the end.
  std::string Read();

  const std::string& member() const { return member_; }

 private:
  void OpenStream();
  void OpenZip();
  void SeekMember();
  // The name of the next regular file, or nothing after the last.
  std::optional<std::string> NextMember();
  [[noreturn]] void ThrowDamaged() const;

  File& file_;
  // The compressed bytes that libarchive is working on.
  std::string input_;
  bool head_delivered_ = false;
  // Exceptions cannot pass through libarchive.
  std::exception_ptr read_failure_;
  std::string name_;
  std::string member_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace pentad::data
