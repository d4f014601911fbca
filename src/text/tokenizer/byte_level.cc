#include "text/tokenizer/byte_level.h"

#include <utf8proc.h>

#include <array>
#include <cstdint>

#include "text/unicode.h"

namespace pentad::text {
namespace {

enum class RunKind : uint8_t { kLetters, kNumbers, kSpaces, kSigns };

RunKind RunKindOf(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(character));
  if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO)
    return RunKind::kLetters;
  if (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO)
    return RunKind::kNumbers;
  return IsWhiteSpace(character) ? RunKind::kSpaces : RunKind::kSigns;
}

// A byte that Latin-1 prints stands for itself. The 68 others follow in their order from U+0100.
constexpr std::array<char32_t, 256> kByteSigns = [] {
  std::array<char32_t, 256> signs{};
  for (char32_t byte = 0, spare = 256; byte < 256; ++byte) {
    const bool prints = (byte > ' ' && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
    signs[byte] = prints ? byte : spare++;
  }
  return signs;
}();

// -1 for a character that is no sign.
constexpr std::array<int16_t, 256 + 68> kSignBytes = [] {
  std::array<int16_t, 256 + 68> bytes{};
  bytes.fill(-1);
  for (int16_t byte = 0; byte < 256; ++byte) bytes[kByteSigns[byte]] = byte;
  return bytes;
}();

// Of the longest start of `bytes` that some character starts with too; at least 1.
size_t LengthOfBrokenCharacter(std::string_view bytes) {
  for (const size_t length : {3, 2}) {
    if (length > bytes.size()) continue;
    for (const char* const ending : {"\x80", "\x80\x80"}) {
      const std::string completed = std::string(bytes.substr(0, length)) + ending;
      if (IsValidUtf8(completed) && CountCharacters(completed) == 1) return length;
    }
  }
  return 1;
}

}  // namespace

size_t LengthOfByteLevelWord(std::string_view text) {
  if (text[0] == '\'') {
    for (const std::string_view contraction : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
      if (text.starts_with(contraction)) return contraction.size();
    }
  }
  std::string_view rest = text;
  RunKind kind = RunKindOf(TakeCharacter(rest));
  if (std::string_view next = rest; text[0] == ' ' && !next.empty())
    kind = RunKindOf(TakeCharacter(next));
  size_t before_last = 0;
  while (!rest.empty()) {
    const size_t length = text.size() - rest.size();
    // Spaces leave their last for the word after them.
    if (RunKindOf(TakeCharacter(rest)) != kind)
      return kind == RunKind::kSpaces && before_last > 0 ? before_last : length;
    before_last = length;
  }
  return text.size();
}

char32_t SignOfByte(unsigned char byte) { return kByteSigns[byte]; }

void AppendBytesOfPiece(std::string_view piece, std::string& bytes) {
  const size_t start = bytes.size();
  for (std::string_view rest = piece; !rest.empty();) {
    const char32_t sign = TakeCharacter(rest);
    if (sign >= kSignBytes.size() || kSignBytes[sign] < 0) {
      bytes.replace(start, std::string::npos, piece);
      return;
    }
    bytes += static_cast<char>(kSignBytes[sign]);
  }
}

std::string MendedUtf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const std::string_view before = bytes;
    const char32_t character = TakeCharacter(bytes);
    if (character == kReplacementCharacter && before.size() - bytes.size() == 1)
      bytes = before.substr(LengthOfBrokenCharacter(before));
    AppendUtf8(character, text);
  }
  return text;
}

}  // namespace pentad::text
