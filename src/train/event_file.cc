#include "train/event_file.h"

#include <bit>

#include "base/system.h"

namespace pentad::train {
namespace {

// Three small messages are not worth the protobuf library and its code generator.
enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

template <typename T>
std::string LittleEndian(T value) {
  static_assert(std::endian::native == std::endian::little);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string Field(int number, WireType type, const std::string& value) {
  return Varint(number << 3 | type) + (type == kDelimited ? Varint(value.size()) : "") + value;
}

std::string MaskedCrc32c(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0x82f63b78U : 0);
  }
  return LittleEndian(std::rotr(~crc, 15) + 0xa282ead8U);
}

// Field numbers of tensorflow.Event, Summary and Summary.Value.
constexpr int kWallTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5;
constexpr int kSummaryValue = 1;
constexpr int kTag = 1, kSimpleValue = 2;

}  // namespace

EventFile::EventFile(const std::filesystem::path& path) : file_(File::Create(path)) {
  WriteRecord(Field(kWallTime, kFixed64, LittleEndian(UnixSeconds())) +
              Field(kFileVersion, kDelimited, "brain.Event:2"));
}

void EventFile::Write(int64_t step, double unix_seconds, const Scalars& scalars) {
  std::string summary;
  for (const auto& [tag, value] : scalars) {
    summary += Field(kSummaryValue, kDelimited,
                     Field(kTag, kDelimited, tag) +
                         Field(kSimpleValue, kFixed32, LittleEndian(static_cast<float>(value))));
  }
  WriteRecord(Field(kWallTime, kFixed64, LittleEndian(unix_seconds)) +
              Field(kStep, kVarint, Varint(step)) + Field(kSummary, kDelimited, summary));
}

void EventFile::WriteRecord(const std::string& payload) {
  const std::string length = LittleEndian<uint64_t>(payload.size());
  file_.Write(length + MaskedCrc32c(length) + payload + MaskedCrc32c(payload));
}

}  // namespace pentad::train
