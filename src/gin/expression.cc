#include "gin/expression.h"

#include <cmath>

#include "base/error.h"
#include "gin/characters.h"

namespace pentad::gin {
namespace {

std::string QuoteLiteral(std::string_view text, bool as_bytes) {
  std::string literal = as_bytes ? "b'" : "'";
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text[0]);
    const size_t length = FirstCharacter(text).bytes;
    size_t consumed = 1;
    if (byte == '\\' || byte == '\'') {
      literal += {'\\', text[0]};
    } else if (const size_t named = std::string_view("\n\r\t").find(text[0]); named < 3) {
      literal += {'\\', "nrt"[named]};
    } else if (byte < 0x20 || byte == 0x7f || (as_bytes && byte >= 0x80)) {
      literal += fmt::format("\\x{:02x}", byte);
    } else if (length == 0) {
      literal += fmt::format("\\u{:04x}", static_cast<uint32_t>(kEscapedByteOffset + byte));
    } else {
      consumed = length;
      literal += text.substr(0, length);
    }
    text.remove_prefix(consumed);
  }
  return literal + "'";
}

std::string FloatLiteral(double value) {
  // Python has no literal for infinity, but one that overflows reads as it.
  if (std::isinf(value)) return value > 0 ? "1e999" : "-1e999";
  const std::string digits = fmt::format("{}", value);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

std::string JoinItems(const Expression& container) {
  std::string text;
  for (size_t i = 0; i < container.items.size(); ++i) {
    if (i > 0) text += container.kind == Expression::Kind::kDict && i % 2 == 1 ? ": " : ", ";
    text += container.items[i].ToString();
  }
  return text;
}

}  // namespace

std::string Location::ToString() const {
  return line == 0 ? source : fmt::format("{}:{}", source, line);
}

void FailAt(const Location& location, std::string_view message) {
  throw InputError("{}: {}", location.ToString(), message);
}

std::string Expression::ToString() const {
  switch (kind) {
    case Kind::kNone:
      return "None";
    case Kind::kBool:
      return integer != 0 ? "True" : "False";
    case Kind::kInt:
      return std::to_string(integer);
    case Kind::kFloat:
      return FloatLiteral(real);
    case Kind::kString:
    case Kind::kBytes:
      return QuoteLiteral(text, kind == Kind::kBytes);
    case Kind::kList:
      return "[" + JoinItems(*this) + "]";
    case Kind::kTuple:
      return "(" + JoinItems(*this) + (items.size() == 1 ? ",)" : ")");
    case Kind::kDict:
      return "{" + JoinItems(*this) + "}";
    case Kind::kMacro:
      return "%" + text;
    case Kind::kReference:
    case Kind::kCall:
      break;
  }
  return "@" + text + (kind == Kind::kCall ? "()" : "");
}

void VisitParts(const Expression& expression, const std::function<void(const Expression&)>& visit) {
  visit(expression);
  for (const Expression& item : expression.items) VisitParts(item, visit);
}

std::string Quote(std::string_view text) { return QuoteLiteral(text, /*as_bytes=*/false); }

ScopedName ScopedName::Split(std::string_view text) {
  const size_t slash = text.rfind('/');
  if (slash == std::string_view::npos) return {"", std::string(text)};
  return {std::string(text.substr(0, slash)), std::string(text.substr(slash + 1))};
}

}  // namespace pentad::gin
