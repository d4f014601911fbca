#include "io/parquet/thrift.h"

#include <utility>

#include "base/error.h"
#include "base/protobuf.h"
#include "io/limits.h"

namespace pentad::io::parquet {

std::string_view TakeBytes(std::string_view& bytes, uint64_t count) {
  if (count > bytes.size()) throw InputError("its data is damaged or truncated");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

uint64_t TakeVarint(std::string_view& bytes) try {
  return protobuf::TakeVarint(bytes);
} catch (const InputError&) {
  throw InputError("a number is damaged or truncated");
}

int64_t TakeZigzag(std::string_view& bytes) {
  const uint64_t folded = TakeVarint(bytes);
  return static_cast<int64_t>(folded >> 1) ^ -static_cast<int64_t>(folded & 1);
}

ThriftReader::Type ThriftReader::Take(Type first, Type last) {
  if (in_hand_ < first || in_hand_ > last) throw InputError("its metadata is damaged");
  return std::exchange(in_hand_, kTaken);
}

void ThriftReader::Visit(int type, const std::function<void()>& visit) {
  if (type == kTaken || type > kStruct || ++depth_ > kDeepestNesting)
    throw InputError("its metadata is damaged");
  in_hand_ = static_cast<Type>(type);
  visit();
  if (in_hand_ != kTaken) Skip();
  --depth_;
}

// A field's type holds its boolean, but an element's takes a byte.
void ThriftReader::VisitElement(int type, const std::function<void()>& visit) {
  Visit(type == kTrue || type == kFalse ? kByte : type, visit);
}

void ThriftReader::Struct(const std::function<void(int64_t)>& visit) {
  Take(kStruct, kStruct);
  int64_t field = 0;
  while (const uint8_t head = TakeByte()) {
    field = head >> 4 == 0 ? static_cast<int16_t>(TakeZigzag(rest_)) : field + (head >> 4);
    Visit(head & 15, [&] { visit(field); });
  }
}

void ThriftReader::List(const std::function<void()>& visit) {
  Take(kList, kSet);
  const uint8_t head = TakeByte();
  for (uint64_t left = head >> 4 == 15 ? TakeVarint(rest_) : head >> 4; left > 0; --left)
    VisitElement(head & 15, visit);
}

int64_t ThriftReader::Integer() {
  return Take(kByte, kI64) == kByte ? TakeByte() : TakeZigzag(rest_);
}

uint64_t ThriftReader::Size() {
  const int64_t size = Integer();
  if (size < 0) throw InputError("its metadata has the size {}, so it is damaged", size);
  return size;
}

bool ThriftReader::Boolean() { return Take(kTrue, kFalse) == kTrue; }

std::string_view ThriftReader::Bytes() {
  Take(kBinary, kBinary);
  const uint64_t size = TakeVarint(rest_);
  return TakeBytes(rest_, size);
}

void ThriftReader::Skip() {
  switch (in_hand_) {
    case kTrue:
    case kFalse:
      Boolean();
      break;
    case kDouble:
      TakeBytes(rest_, sizeof(double));
      break;
    case kBinary:
      Bytes();
      break;
    case kList:
    case kSet:
      List([] {});
      break;
    case kStruct:
      Struct([](int64_t) {});
      break;
    case kMap: {
      uint64_t left = TakeVarint(rest_);
      for (const uint8_t types = left > 0 ? TakeByte() : 0; left > 0; --left) {
        VisitElement(types >> 4, [] {});
        VisitElement(types & 15, [] {});
      }
      break;
    }
    default:
      Integer();
  }
  in_hand_ = kTaken;
}

}  // namespace pentad::io::parquet
