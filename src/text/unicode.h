#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pentad::text {

inline constexpr char32_t kReplacementCharacter = 0xfffd;

bool IsValidUtf8(std::string_view text);

int64_t CountCharacters(std::string_view valid_utf8);

// The start of the character that holds this byte, or the end of the text if that comes first.
size_t StartOfCharacter(std::string_view text, size_t offset);

// Drops each byte that belongs to no valid sequence.
std::string WithoutInvalidUtf8(std::string_view text);

// Each byte that belongs to no valid sequence becomes U+FFFD.
std::u32string DecodeUtf8(std::string_view text);

// Removes the first character of a text that is not empty, and returns it as DecodeUtf8 would.
char32_t TakeCharacter(std::string_view& text);

// Surrogates and values past U+10FFFF become U+FFFD.
std::string EncodeUtf8(std::u32string_view code_points);
void AppendUtf8(char32_t code_point, std::string& text);

// Composes accents with their letters. Unlike NFKC it leaves "º", "…" and "²" alone.
std::string ToNfc(std::string text);

// What Python's str.isspace() accepts: Unicode white space and the four ASCII separators.
bool IsSpace(char32_t code_point);

// Unicode's white space alone.
bool IsWhiteSpace(char32_t code_point);

// What \w matches in a regular expression.
bool IsWordCharacter(char32_t code_point);

std::string_view TrimStart(std::string_view text);
std::string_view TrimEnd(std::string_view text);
std::string_view TrimSpace(std::string_view text);

// True if the text is empty or all white space.
bool IsBlank(std::string_view text);

// Equal for texts that differ only in letter case, punctuation, spacing or Unicode composition.
std::string ComparisonKey(std::string_view text);

}  // namespace pentad::text
