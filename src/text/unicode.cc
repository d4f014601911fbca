#include "text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/error.h"

namespace pentad::text {
namespace {

// U+0300 starts with this byte. NFC changes nothing below it.
constexpr unsigned char kFirstCombiningMarkLeadByte = 0xcc;

const utf8proc_uint8_t* BytesOf(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

struct Character {
  char32_t code_point;
  size_t bytes;
  bool valid;
};

Character FirstCharacter(std::string_view text) {
  if (BytesOf(text)[0] < 0x80) return {BytesOf(text)[0], 1, true};
  utf8proc_int32_t code_point = 0;
  const utf8proc_ssize_t bytes = utf8proc_iterate(BytesOf(text), std::ssize(text), &code_point);
  if (bytes <= 0) return {kReplacementCharacter, 1, false};
  return {static_cast<char32_t>(code_point), static_cast<size_t>(bytes), true};
}

// A test cheap enough to spare most Western text the cost of normalising.
bool IsPlainlyNfc(std::string_view text) {
  return std::all_of(text.begin(), text.end(),
                     [](unsigned char byte) { return byte < kFirstCombiningMarkLeadByte; });
}

std::string Composed(std::string_view text) {
  const std::string valid = EncodeUtf8(DecodeUtf8(text));
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(BytesOf(valid), std::ssize(valid), &bytes,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  if (size < 0) throw Error("cannot normalise text: {}", utf8proc_errmsg(size));
  return {reinterpret_cast<const char*>(bytes), static_cast<size_t>(size)};
}

bool IsPunctuationOrInvisible(char32_t code_point) {
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(code_point));
  return (category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO) ||
         (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CF);
}

// The round trip through upper case joins letters with two lower-case forms, such as "σ" and "ς".
void AppendFolded(char32_t code_point, std::string& text) {
  const auto lower = static_cast<char32_t>(
      utf8proc_tolower(utf8proc_toupper(static_cast<utf8proc_int32_t>(code_point))));
  if (lower == U'ß') {
    text += "ss";
  } else {
    AppendUtf8(lower, text);
  }
}

}  // namespace

bool IsValidUtf8(std::string_view text) {
  while (!text.empty()) {
    const Character first = FirstCharacter(text);
    if (!first.valid) return false;
    text.remove_prefix(first.bytes);
  }
  return true;
}

int64_t CountCharacters(std::string_view valid_utf8) {
  return std::count_if(valid_utf8.begin(), valid_utf8.end(),
                       [](char byte) { return (byte & 0xc0) != 0x80; });
}

size_t StartOfCharacter(std::string_view text, size_t offset) {
  constexpr size_t kMostTrailingBytes = 3;
  if (offset >= text.size()) return text.size();
  const size_t earliest = offset - std::min(offset, kMostTrailingBytes);
  while (offset > earliest && (text[offset] & 0xc0) == 0x80) --offset;
  return offset;
}

std::string WithoutInvalidUtf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const Character first = FirstCharacter(text);
    if (first.valid) valid += text.substr(0, first.bytes);
    text.remove_prefix(first.bytes);
  }
  return valid;
}

std::u32string DecodeUtf8(std::string_view text) {
  std::u32string code_points;
  code_points.reserve(text.size());
  while (!text.empty()) {
    const Character first = FirstCharacter(text);
    code_points += first.code_point;
    text.remove_prefix(first.bytes);
  }
  return code_points;
}

char32_t TakeCharacter(std::string_view& text) {
  const Character first = FirstCharacter(text);
  text.remove_prefix(first.bytes);
  return first.code_point;
}

std::string EncodeUtf8(std::u32string_view code_points) {
  std::string text;
  text.reserve(code_points.size());
  for (const char32_t code_point : code_points) AppendUtf8(code_point, text);
  return text;
}

void AppendUtf8(char32_t code_point, std::string& text) {
  if (code_point < 0x80) {
    text += static_cast<char>(code_point);
    return;
  }
  auto value = static_cast<utf8proc_int32_t>(code_point);
  if (!utf8proc_codepoint_valid(value)) value = kReplacementCharacter;
  utf8proc_uint8_t bytes[4];
  text.append(reinterpret_cast<const char*>(bytes), utf8proc_encode_char(value, bytes));
}

std::string ToNfc(std::string text) {
  if (IsPlainlyNfc(text)) return text;
  return Composed(text);
}

bool IsSpace(char32_t code_point) {
  if (code_point < 0xa0) {
    return (code_point >= '\t' && code_point <= '\r') ||
           (code_point >= 0x1c && code_point <= ' ') || code_point == 0x85;
  }
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(code_point));
  return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

bool IsWhiteSpace(char32_t code_point) {
  return IsSpace(code_point) && (code_point < 0x1c || code_point > 0x1f);
}

bool IsWordCharacter(char32_t code_point) {
  // The letters, the marks, the digits and the numerals that are letters are numbered in a row.
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(code_point));
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
         category == UTF8PROC_CATEGORY_PC || code_point == U'\u200c' || code_point == U'\u200d';
}

std::string_view TrimStart(std::string_view text) {
  while (!text.empty()) {
    const Character first = FirstCharacter(text);
    if (!IsSpace(first.code_point)) break;
    text.remove_prefix(first.bytes);
  }
  return text;
}

std::string_view TrimEnd(std::string_view text) {
  while (!text.empty()) {
    size_t start = text.size() - 1;
    while (start > 0 && (BytesOf(text)[start] & 0xc0) == 0x80) --start;
    const Character last = FirstCharacter(text.substr(start));
    if (!IsSpace(last.code_point) || start + last.bytes != text.size()) break;
    text.remove_suffix(last.bytes);
  }
  return text;
}

std::string_view TrimSpace(std::string_view text) { return TrimEnd(TrimStart(text)); }

bool IsBlank(std::string_view text) { return TrimSpace(text).empty(); }

std::string ComparisonKey(std::string_view text) {
  std::string composed;
  if (!IsPlainlyNfc(text)) text = composed = Composed(text);
  std::string key;
  key.reserve(text.size());
  while (!text.empty()) {
    const auto [code_point, bytes, valid] = FirstCharacter(text);
    text.remove_prefix(bytes);
    if (code_point >= 'a' && code_point <= 'z') {
      key += static_cast<char>(code_point);
    } else if (!IsPunctuationOrInvisible(code_point)) {
      AppendFolded(code_point, key);
    }
  }
  return key;
}

}  // namespace pentad::text
