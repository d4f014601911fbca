#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/files.h"

namespace pentad::io {

inline constexpr size_t kReadBlockBytes = 1 << 16;

// The bytes that have arrived, up to a block's worth; none at the end of the file.
inline std::string ReadBlock(File& file) {
  std::string block(kReadBlockBytes, '\0');
  block.resize(file.ReadSome(block.data(), block.size()));
  return block;
}

class Unpacker {
 public:
  virtual ~Unpacker() = default;
  // The next block; empty at the end.
  virtual std::string Read() = 0;
  // The compressed bytes that it has used.
  virtual uint64_t consumed() const = 0;
};

// For each of these, `head` is what has been read already, and `name` is for messages.

// Unpacks gzip members, one after another. libarchive would not verify their checksums, and zlib's
// gzread would pass over text after the last.
std::unique_ptr<Unpacker> OpenGzip(std::string head, std::function<std::string()> read,
                                   std::string name);
// Unpacks zstd, xz or bzip2. The file must outlive the result.
std::unique_ptr<Unpacker> OpenCompressed(File& file, std::string head, std::string name);
// Unpacks one member of a seekable file, which nothing else may read meanwhile.
std::unique_ptr<Unpacker> OpenZipMember(File& file, const std::string& member, std::string name);

std::vector<std::string> ListZipMembers(File& file, std::string name);
// The one that is wanted, or if that is empty the only one that looks like data.
std::string ChooseZipMember(const std::vector<std::string>& members, std::string wanted,
                            const std::string& archive_name);

[[noreturn]] inline void ThrowDamagedArchive(std::string_view name, std::string_view reason) {
  throw InputError("{} is damaged or truncated{}. Download or copy it again.", name,
                   reason.empty() ? "" : fmt::format(" ({})", reason));
}

[[noreturn]] inline void ThrowBytesAfterArchive(std::string_view name, uint64_t end) {
  throw InputError(
      "{} is compressed up to byte {}, but goes on with something else. If text was appended to "
      "it, put that in a file of its own; otherwise copy it again.",
      name, end);
}

}  // namespace pentad::io
