#pragma once

#include <bit>
#include <cstring>
#include <string>
#include <string_view>

#include "base/error.h"

namespace pentad {

static_assert(std::endian::native == std::endian::little);

template <typename T>
std::string ToLittleEndian(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Reads the number at the start of `bytes`.
template <typename T>
T FromLittleEndian(std::string_view bytes) {
  if (bytes.size() < sizeof(T)) throw InputError("the data ends in the middle of a number");
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

}  // namespace pentad
