#include "data/input/text_decoder.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/log.h"
#include "data/line_reader.h"
#include "text/unicode.h"

namespace pentad::data {
namespace {

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
constexpr std::string_view kUtf16LittleMark = "\xff\xfe";
constexpr std::string_view kUtf16BigMark = "\xfe\xff";

// Bytes 0x80 to 0x9f, where Windows-1252 differs from Latin-1. U+FFFD marks those it leaves unused.
constexpr std::u32string_view kWindows1252Extras =
    U"€\ufffd‚ƒ„…†‡ˆ‰Š‹Œ\ufffdŽ\ufffd\ufffd‘’“”•–—˜™š›œ\ufffdžŸ";
static_assert(kWindows1252Extras.size() == 32);

bool IsBinaryControl(char32_t c) { return c < ' ' && c != 0x1b && !text::IsSpace(c); }
bool IsHighSurrogate(char32_t unit) { return unit >= 0xd800 && unit < 0xdc00; }
bool IsLowSurrogate(char32_t unit) { return unit >= 0xdc00 && unit < 0xe000; }

bool IsAscii(std::string_view bytes) {
  return std::all_of(bytes.begin(), bytes.end(), [](unsigned char byte) { return byte < 0x80; });
}

char32_t Utf16UnitAt(std::string_view bytes, size_t offset, bool big_endian) {
  const auto first = static_cast<unsigned char>(bytes[offset]);
  const auto second = static_cast<unsigned char>(bytes[offset + 1]);
  return big_endian ? first << 8 | second : second << 8 | first;
}

// How much the bytes look like UTF-16 text in the given order; 0 if they cannot be.
size_t Utf16Likeness(std::string_view bytes, bool big_endian) {
  size_t separators = 0;
  size_t ascii = 0;
  char32_t previous = 0;
  for (size_t offset = 0; offset + 1 < bytes.size(); offset += 2) {
    const char32_t unit = Utf16UnitAt(bytes, offset, big_endian);
    if (IsBinaryControl(unit) || IsHighSurrogate(previous) != IsLowSurrogate(unit)) return 0;
    separators += unit <= ' ';
    ascii += unit < 0x80;
    previous = unit;
  }
  // Separators count for more: the common "一" reads as "N" in the wrong order.
  return separators > 0 || ascii * 4 >= bytes.size() ? ascii + 100 * separators : 0;
}

bool LooksBinary(std::string_view bytes) {
  const auto controls = std::count_if(bytes.begin(), bytes.end(),
                                      [](unsigned char byte) { return IsBinaryControl(byte); });
  return controls > 2 && controls > std::ssize(bytes) / 20;
}

// Nothing if the line cannot be Western text. A long run of different non-ASCII bytes belongs to
// another script's code page, which would decode to nonsense.
std::optional<std::string> FromWindows1252(std::string_view line) {
  constexpr int kLongestWesternRun = 5;
  std::string decoded;
  int run = 0;
  char32_t previous = 0;
  for (const unsigned char byte : line) {
    const char32_t c = byte >= 0x80 && byte < 0xa0 ? kWindows1252Extras[byte - 0x80] : byte;
    run = byte < 0x80 ? 0 : run + (c != previous);
    if (c == text::kReplacementCharacter || run > kLongestWesternRun) return std::nullopt;
    text::AppendUtf8(c, decoded);
    previous = c;
  }
  return decoded;
}

}  // namespace

void TextDecoder::AppendBlock(std::string_view block, std::string& text) {
  pending_ += block;
  if (units_ == Units::kUnknown) {
    // One byte cannot show UTF-16, but a lone line feed must not be kept waiting.
    const bool too_short = (pending_.size() == 1 && pending_ != "\n") ||
                           (pending_.size() == 2 && kUtf8Mark.starts_with(pending_));
    if (too_short && !block.empty()) return;
    DetectUnits();
  }
  if (units_ == Units::kBytes) {
    text += pending_;
    pending_.clear();
    return;
  }
  AppendUtf16(text);
  if (block.empty() && !pending_.empty()) {
    throw InputError("{} ends in the middle of a UTF-16 character. Copy or save it again.", name_);
  }
}

void TextDecoder::DetectUnits() {
  const auto take_mark = [&](std::string_view mark) {
    const bool marked = pending_.starts_with(mark);
    if (marked) pending_.erase(0, mark.size());
    return marked;
  };
  if (take_mark(kUtf8Mark)) {  // NOLINT(bugprone-branch-clone): the order of the tests matters.
    units_ = Units::kBytes;
  } else if (take_mark(kUtf16LittleMark)) {
    units_ = Units::kUtf16Little;
  } else if (take_mark(kUtf16BigMark)) {
    units_ = Units::kUtf16Big;
  } else if (const size_t little = Utf16Likeness(pending_, false),
             big = Utf16Likeness(pending_, true);
             // A single zero byte in a long text is damage, which FinishLine reports by line.
             std::max(little, big) > 0 &&
             (pending_.size() < 16 || std::count(pending_.begin(), pending_.end(), '\0') > 1)) {
    units_ = big > little ? Units::kUtf16Big : Units::kUtf16Little;
    if (!quiet_) LogInfo("{}: reading it as UTF-16", name_);
  } else if (LooksBinary(pending_)) {
    throw InputError(
        "{} is not a text file. Give text in UTF-8, UTF-16 or Windows-1252, either plain, "
        "compressed (gzip, zstd, xz, bzip2) or in a zip archive.",
        name_);
  } else {
    units_ = Units::kBytes;
  }
}

void TextDecoder::AppendUtf16(std::string& text) {
  const bool big_endian = units_ == Units::kUtf16Big;
  size_t offset = 0;
  for (; offset + 1 < pending_.size(); offset += 2) {
    char32_t c = Utf16UnitAt(pending_, offset, big_endian);
    if (IsHighSurrogate(c)) {
      if (offset + 3 >= pending_.size()) break;
      offset += 2;
      const char32_t low = Utf16UnitAt(pending_, offset, big_endian);
      if (IsLowSurrogate(low)) c = 0x10000 + ((c - 0xd800) << 10) + (low - 0xdc00);
    }
    if (IsHighSurrogate(c) || IsLowSurrogate(c)) {
      throw InputError("{} is not valid UTF-16. Save it again, as UTF-8.", name_);
    }
    text::AppendUtf8(c, text);
  }
  pending_.erase(0, offset);
}

void TextDecoder::CountReturns(std::string_view line, int64_t line_number) {
  if (quiet_ || warned_of_returns_ || line.find('\r') == std::string_view::npos) return;
  returns_ += std::count(line.begin(), line.end(), '\r');
  warned_of_returns_ = returns_ > 2 * line_number;
  if (!warned_of_returns_) return;
  LogWarning(
      "{}:{}: carriage returns far outnumber line feeds, but are read as text. If they end "
      "lines, save the file with one kind of line end.",
      name_, line_number);
}

void TextDecoder::FinishLine(std::string& line, int64_t line_number) {
  CountReturns(line, line_number);
  if (line.find('\0') != std::string::npos) {
    throw LineError(
        "{}:{}: this line holds a zero byte, so the file is damaged or is not text. Save it again, "
        "as UTF-8.",
        name_, line_number);
  }
  if (IsAscii(line)) return;
  if (text::IsValidUtf8(line)) {
    // Windows-1252 can be valid UTF-8 by chance, as in "groß“". Western text that really is UTF-8,
    // in a file joined from both kinds, has one of these lead bytes.
    if (!saw_windows_1252_ || saw_utf8_ || line.find_first_of("\xc2\xc3\xe2") != line.npos) {
      saw_utf8_ = true;
      return;
    }
    line = FromWindows1252(line).value_or(line);
    return;
  }

  const std::u32string as_utf8 = text::DecodeUtf8(line);
  const auto broken = std::count(as_utf8.begin(), as_utf8.end(), text::kReplacementCharacter);
  const auto intact =
      std::count_if(as_utf8.begin(), as_utf8.end(), [](char32_t c) { return c >= 0x80; }) - broken;
  if (!saw_windows_1252_ && intact > (saw_utf8_ ? 0 : broken)) {
    throw LineError("{}:{}: this line is UTF-8 with a broken character. Mend or remove it.", name_,
                    line_number);
  }
  std::optional<std::string> decoded = FromWindows1252(line);
  if (!decoded) {
    throw LineError(
        "{}:{}: this line is neither UTF-8 nor Windows-1252. Convert the file to UTF-8, for "
        "example with iconv.",
        name_, line_number);
  }
  line = std::move(*decoded);
  if (!saw_windows_1252_ && !quiet_) {
    LogInfo("{}: line {} is not UTF-8; reading such lines as Windows-1252", name_, line_number);
  }
  saw_windows_1252_ = true;
}

}  // namespace pentad::data
