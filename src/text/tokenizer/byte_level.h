#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// GPT-2's way to show any text to BPE, which BART keeps.
namespace pentad::text {

// Of the first contraction, or run of letters, digits, other signs or spaces, in a text that is not
// empty. One space goes with the run that follows it.
size_t LengthOfByteLevelWord(std::string_view text);

// The printable character that stands for a byte in the pieces.
char32_t SignOfByte(unsigned char byte);

// Appends a piece's bytes, or the piece itself if it holds a character that is no such sign.
void AppendBytesOfPiece(std::string_view piece, std::string& bytes);

// One U+FFFD takes the place of each stray byte, or of a character that breaks off.
std::string MendedUtf8(std::string_view bytes);

}  // namespace pentad::text
