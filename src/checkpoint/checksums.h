#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "base/files.h"
#include "comm/group.h"

namespace pentad::checkpoint {

// The length and CRC-32C of a run of bytes. Sums of adjacent runs add up to the sum of the whole,
// so the parts of a file can be summed by different threads and ranks.
struct Checksum {
  uint64_t bytes = 0;
  uint32_t crc = 0;

  static Checksum Of(std::span<const std::byte> data);
  static Checksum Of(std::string_view text) { return Of(std::as_bytes(std::span(text))); }

  Checksum& operator+=(const Checksum& following);
  bool operator==(const Checksum&) const = default;
};

// Each member of the group reads a part of the file, and all get the whole's sum.
Checksum ChecksumOfFile(const File& file, comm::Group& group);

using Checksums = std::map<std::string, Checksum, std::less<>>;  // By the file's name.

std::string FormatChecksums(const Checksums& checksums);
// Throws an InputError that gives only the reason.
Checksums ParseChecksums(std::string_view text);

}  // namespace pentad::checkpoint
