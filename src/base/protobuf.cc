#include "base/protobuf.h"

#include "base/error.h"
#include "base/little_endian.h"

namespace pentad::protobuf {
namespace {

std::string Tag(int number, WireType type) {
  return Varint(static_cast<uint64_t>(number) << 3 | static_cast<uint64_t>(type));
}

std::string_view PayloadOfType(const Field& field, WireType type) {
  if (field.type != type) {
    throw InputError("protobuf field {} has wire type {}, where {} was expected", field.number,
                     static_cast<int>(field.type), static_cast<int>(type));
  }
  return field.payload;
}

// Removes the length, if there is one, from the front of `bytes`.
uint64_t TakePayloadSize(WireType type, std::string_view& bytes) {
  switch (type) {
    case WireType::kVarint: {
      std::string_view after = bytes;
      TakeVarint(after);
      return bytes.size() - after.size();
    }
    case WireType::kFixed64:
      return 8;
    case WireType::kDelimited:
      return TakeVarint(bytes);
    case WireType::kFixed32:
      return 4;
  }
  throw InputError("a protobuf field has the unknown wire type {}", static_cast<int>(type));
}

}  // namespace

uint64_t Field::AsVarint() const {
  std::string_view bytes = PayloadOfType(*this, WireType::kVarint);
  return TakeVarint(bytes);
}

float Field::AsFloat() const {
  return FromLittleEndian<float>(PayloadOfType(*this, WireType::kFixed32));
}

std::string_view Field::AsBytes() const { return PayloadOfType(*this, WireType::kDelimited); }

std::optional<Field> Reader::Next() {
  if (rest_.empty()) return std::nullopt;
  const std::string_view start = rest_;
  const uint64_t tag = TakeVarint(rest_);
  if (tag >> 3 == 0 || tag > UINT32_MAX) {
    throw InputError("a protobuf field has the impossible number {}", tag >> 3);
  }
  Field field;
  field.number = static_cast<int>(tag >> 3);
  field.type = static_cast<WireType>(tag & 7);
  const uint64_t size = TakePayloadSize(field.type, rest_);
  if (size > rest_.size()) throw InputError("protobuf field {} is cut short", field.number);
  field.payload = rest_.substr(0, size);
  rest_.remove_prefix(size);
  field.encoded = start.substr(0, start.size() - rest_.size());
  return field;
}

uint64_t TakeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  throw InputError("a variable-length number is cut short or too long");
}

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string VarintField(int number, uint64_t value) {
  return Tag(number, WireType::kVarint) + Varint(value);
}

std::string FloatField(int number, float value) {
  return Tag(number, WireType::kFixed32) + ToLittleEndian(value);
}

std::string DoubleField(int number, double value) {
  return Tag(number, WireType::kFixed64) + ToLittleEndian(value);
}

std::string BytesField(int number, std::string_view value) {
  std::string field = Tag(number, WireType::kDelimited) + Varint(value.size());
  field += value;
  return field;
}

}  // namespace pentad::protobuf
