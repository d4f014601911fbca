#include "io/json_scanner.h"

#include <string_view>

#include <array>
#include "base/error.h"
#include "base/wording.h"
#include "io/limits.h"
#include "text/unicode.h"

namespace pentad::io {

std::string LongNameMessage() {
  return fmt::format("a field's name is longer than the limit of {} bytes.",
                     WithCommas(kMostFieldNameBytes));
}

std::string ManyFieldsMessage() {
  return fmt::format(
      "this record has more than the limit of {} fields. Write one record on each line.",
      WithCommas(kMostColumns));
}

bool JsonScanner::Refill() {
  at_ = 0;
  try {
    if (reader_.NextPiece(piece_)) return true;
  } catch (const LineError& error) {
    if (in_record_ || in_list_) throw InputError("{}", error.what());
    piece_.clear();
    first_line_ = line_++;
    throw;
  }
  piece_.clear();
  return false;
}

int JsonScanner::SkipSpace() {
  while (Peek() == ' ' || Peek() == '\n' || Peek() == '\t' || Peek() == '\r') Take();
  return Peek();
}

int JsonScanner::SkipFiller() {
  constexpr std::string_view kByteOrderMark = "\ufeff";
  while (SkipSpace() != kEnd) {
    const std::string_view rest = std::string_view(piece_).substr(at_);
    if (rest.starts_with(',')) {
      Take();
    } else if (rest.starts_with(kByteOrderMark)) {
      at_ += kByteOrderMark.size();
    } else if (rest.starts_with("//") || rest.starts_with("```")) {
      report_.Count("skipped as a comment or a code fence", reader_.name(), line_);
      std::string ignored;
      TakeRestOfLine(ignored);
    } else {
      break;
    }
  }
  return Peek();
}

void JsonScanner::Refuse(const std::string& what) const {
  throw InputError("{}:{}: {}", reader_.name(), first_line_, what);
}

void JsonScanner::Append(char character, std::string& text) const {
  text += character;
  if (text.size() > kMostRecordBytes) {
    Refuse(fmt::format(
        "this record is longer than the limit of {} MiB. Check it for a missing quote or brace, "
        "or write one record on each line.",
        kMostRecordBytes / kMebibyte));
  }
}

void JsonScanner::TakeRestOfLine(std::string& text) {
  while (Peek() != kEnd && Peek() != '\n') Append(Take(), text);
}

bool JsonScanner::EntersWrappedList(const std::string& text) {
  const size_t close = text.rfind('"');
  if (close == std::string::npos || close == 0) return false;
  const size_t open = text.rfind('"', close - 1);
  const std::string key = text.substr(open + 1, close - open - 1);
  for (const char* usual : {"data", "rows", "records", "examples", "instances", "items", "pairs"}) {
    if (key != usual || SkipSpace() != '{') continue;
    report_.Note(reader_.name(), fmt::format("reading the list '{}'", key));
    in_list_ = wrapped_ = true;
    return true;
  }
  return false;
}

bool JsonScanner::TakeValue(std::string& text, size_t depth) {
  bool in_string = false, escaped = false;
  int64_t values = 0;
  size_t string_start = 0, string_bytes = 0;
  // Of the open object at each depth.
  std::array<size_t, kDeepestNesting + 1> keys{};
  while (Peek() != kEnd) {
    const char c = Take();
    if (c == '\n' && by_lines_ && !in_list_) {
      if (!at_first_value_ || text::TrimSpace(text) != "{") return true;
      by_lines_ = false;
    }
    Append(c, text);
    if (in_string) {
      in_string = escaped || c != '"';
      escaped = !escaped && c == '\\';
      string_bytes = text.size() - string_start - 1;
    } else if (c == '"') {
      in_string = true;
      string_start = text.size();
    } else if (c == ':') {
      // The reader checks both exactly, but only after the time that parsing takes.
      constexpr size_t kLongestEscape = 6;
      if (string_bytes > kMostFieldNameBytes * kLongestEscape) Refuse(LongNameMessage());
      if (++keys[depth] > kMostColumns) Refuse(ManyFieldsMessage());
    } else if (c == '{' || c == '[') {
      if (c == '[' && depth == 1 && at_first_value_ && !by_lines_ && EntersWrappedList(text)) {
        return false;
      }
      if (++depth > kDeepestNesting) {
        Refuse(fmt::format("this record is nested deeper than the limit of {}.", kDeepestNesting));
      }
      keys[depth] = 0;
    } else if (c == '}' || c == ']') {
      if (--depth == 0) return true;
    } else if (c == ',' && ++values >= kMostRecordValues) {
      Refuse(fmt::format(
          "this record has more than the limit of {} values. Write one record on each line.",
          WithCommas(kMostRecordValues)));
    }
  }
  return true;
}

bool JsonScanner::Next(std::string& text) {
  while (true) {
    in_record_ = false;
    const int next = SkipFiller();
    in_record_ = true;
    first_line_ = line_;
    text.clear();
    if (next == kEnd) {
      if (in_list_) Refuse("the file ends inside a list, so it is truncated. Copy it again.");
      return false;
    }
    if (in_list_ && next == ']') {
      Take();
      in_list_ = false;
      if (wrapped_) TakeValue(text, 1);
    } else if (in_list_ && next != '{') {
      Refuse("a record must be an object in braces.");
    } else if (wrapped_ && !in_list_) {
      Refuse(
          "more follows the JSON document. For JSON Lines, give --format jsonl or a name that "
          "ends in .jsonl.");
    } else if (next == '[' && (at_first_value_ || !by_lines_)) {
      Take();
      in_list_ = true;
      at_first_value_ = by_lines_ = false;
    } else if (next != '{') {
      TakeRestOfLine(text);
      return true;
    } else {
      const bool whole = TakeValue(text, 0);
      // From here on, a broken line does not swallow the next.
      if (whole && at_first_value_ && line_ == first_line_) by_lines_ = true;
      at_first_value_ = false;
      if (whole) return true;
    }
  }
}

bool JsonScanner::Ready() {
  return piece_.find_first_not_of(" \t\r\n,", at_) != std::string::npos || reader_.Ready();
}

}  // namespace pentad::io
