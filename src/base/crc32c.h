#pragma once

#include <cstdint>
#include <string_view>

namespace pentad {

// The Castagnoli checksum (RFC 3720).
uint32_t Crc32c(std::string_view bytes);

// The checksum of two runs of bytes joined, from that of each.
uint32_t JoinCrc32c(uint32_t first, uint32_t second, uint64_t second_bytes);

// The form that TFRecord files and LevelDB tables store.
uint32_t MaskedCrc32c(std::string_view bytes);

}  // namespace pentad
