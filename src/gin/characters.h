#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace pentad::gin {

// Python keeps a byte that is not UTF-8 as the lone surrogate at this offset from it (PEP 383).
inline constexpr char32_t kEscapedByteOffset = 0xdc00;

struct Character {
  char32_t code = 0;
  size_t bytes = 0;  // 0 if the text is empty or does not start with valid UTF-8.
};

Character FirstCharacter(std::string_view text);
void AppendUtf8(char32_t code, std::string& text);

// The value of a digit in any base up to 16; 16 for any other character.
int DigitValue(char c);

// Whether the character may follow the first of an identifier.
bool IsWordCharacter(char32_t code);
bool IsIdentifier(std::string_view text);
// Identifiers joined by dots.
bool IsDottedName(std::string_view text);

}  // namespace pentad::gin
