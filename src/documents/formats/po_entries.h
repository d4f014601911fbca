#pragma once

#include "documents/segment.h"

// The syntax of gettext's PO files.
namespace pentad::documents {

struct PoString {
  // From its keyword to its last quote.
  Range range = {};
  std::string text = {};

  explicit operator bool() const { return range.end > 0; }
};

struct PoEntry {
  // What follows "#," on the last line of flags; and where such a line would go.
  std::optional<Range> flags_range = {};
  size_t place_for_flags = 0;
  std::string flags = {};
  PoString context = {}, id = {}, plural_id = {};
  std::vector<PoString> translations = {};

  bool is_header() const { return !context && id.text.empty() && !plural_id; }
  bool HasFlag(std::string_view flag) const;
};

// Obsolete entries are passed over. `refuse` must throw.
std::vector<PoEntry> ReadPoEntries(std::string_view source,
                                   const std::function<void(size_t, std::string_view)>& refuse);

void EscapePo(Text line, size_t place, std::string& out);

// `escaped` as a keyword's string, with a line for each of its own.
std::string PoLines(std::string_view keyword, std::string_view escaped, std::string_view newline);

}  // namespace pentad::documents
