#include "base/protobuf.h"

#include <protozero/pbf_writer.hpp>

#include "base/error.h"
#include "base/little_endian.h"

namespace pentad::protobuf {
namespace {

std::string_view PayloadOfType(const Field& field, WireType type) {
  if (field.type != type) {
    throw InputError("protobuf field {} has wire type {}, where {} was expected", field.number,
                     static_cast<int>(field.type), static_cast<int>(type));
  }
  return field.payload;
}

template <typename Add>
std::string Written(const Add& add) {
  std::string field;
  add(protozero::pbf_writer(field));
  return field;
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

// Protozero's own reader would keep only the low 32 bits of a damaged tag or length.
std::optional<Field> Reader::Next() try {
  if (rest_.empty()) return std::nullopt;
  const char *at = rest_.data(), *const end = at + rest_.size();
  const uint64_t tag = protozero::decode_varint(&at, end);
  if (tag >> 3 == 0 || tag > UINT32_MAX) throw protozero::invalid_tag_exception();
  const auto type = static_cast<WireType>(tag & 7);
  uint64_t size = type == WireType::kFixed32 ? 4 : 8;
  if (type == WireType::kDelimited) {
    size = protozero::decode_varint(&at, end);
  } else if (const char* after = at; type == WireType::kVarint) {
    protozero::skip_varint(&after, end);
    size = after - at;
  } else if (type != WireType::kFixed32 && type != WireType::kFixed64) {
    throw protozero::unknown_pbf_wire_type_exception();
  }
  if (size > static_cast<uint64_t>(end - at)) throw protozero::end_of_buffer_exception();
  const std::string_view encoded(rest_.data(), at + size);
  rest_.remove_prefix(encoded.size());
  return Field{.number = static_cast<int>(tag >> 3),
               .type = type,
               .payload = {at, size},
               .encoded = encoded};
} catch (const protozero::exception& error) {
  throw InputError("a protobuf field is damaged or truncated ({})", error.what());
}

uint64_t TakeVarint(std::string_view& bytes) try {
  const char *start = bytes.data(), *const end = start + bytes.size();
  const uint64_t value = protozero::decode_varint(&start, end);
  bytes = {start, end};
  return value;
} catch (const protozero::exception&) {
  throw InputError("a variable-length number is truncated or too long");
}

std::string Varint(uint64_t value) {
  std::string bytes;
  protozero::add_varint_to_buffer(&bytes, value);
  return bytes;
}

std::string VarintField(int number, uint64_t value) {
  return Written([&](auto writer) { writer.add_uint64(number, value); });
}

std::string FloatField(int number, float value) {
  return Written([&](auto writer) { writer.add_float(number, value); });
}

std::string DoubleField(int number, double value) {
  return Written([&](auto writer) { writer.add_double(number, value); });
}

std::string BytesField(int number, std::string_view value) {
  return Written([&](auto writer) { writer.add_bytes(number, value.data(), value.size()); });
}

}  // namespace pentad::protobuf
