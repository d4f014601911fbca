#pragma once

#include <cstdint>
#include <string_view>

namespace pentad {

// The Castagnoli checksum (RFC 3720).
uint32_t Crc32c(std::string_view bytes);

// The form that TFRecord files and LevelDB tables store.
uint32_t MaskedCrc32c(std::string_view bytes);

}  // namespace pentad
