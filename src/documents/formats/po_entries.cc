#include "documents/formats/po_entries.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/parsing.h"
#include "documents/document.h"
#include "text/unicode.h"

namespace pentad::documents {
namespace {

constexpr std::string_view kEscapeLetters = "ntrabfv\"\\", kEscaped = "\n\t\r\a\b\f\v\"\\";

// Takes one or more quoted strings. False if the line is anything else.
bool AppendStrings(std::string_view line, std::string& text) {
  for (; line.starts_with('"'); line = text::TrimStart(line.substr(1))) {
    for (line.remove_prefix(1); !line.starts_with('"');) {
      if (line.size() < 2) return false;
      const size_t letter = line[0] == '\\' ? kEscapeLetters.find(line[1]) : 0;
      if (line[0] != '\\' || letter != std::string_view::npos) {
        text += line[0] == '\\' ? kEscaped[letter] : line[0];
        line.remove_prefix(line[0] == '\\' ? 2 : 1);
        continue;
      }
      const std::string_view digits = line[1] == 'x' ? line.substr(2, 2) : line.substr(1, 3);
      unsigned char byte = 0;
      const auto [end, fault] = std::from_chars(digits.data(), digits.data() + digits.size(), byte,
                                                line[1] == 'x' ? 16 : 8);
      if (fault != std::errc()) return false;
      text += static_cast<char>(byte);
      line.remove_prefix(end - line.data());
    }
  }
  return line.empty();
}

}  // namespace

bool PoEntry::HasFlag(std::string_view flag) const {
  return std::ranges::any_of(SplitAt(',', flags),
                             [&](std::string_view one) { return text::TrimSpace(one) == flag; });
}

std::vector<PoEntry> ReadPoEntries(std::string_view source,
                                   const std::function<void(size_t, std::string_view)>& refuse) {
  constexpr size_t kMostForms = 16;
  std::vector<PoEntry> entries(1);
  std::optional<size_t> previous_ids;  // Where the lines of "#|" start, which flags must precede.
  PoString* open = nullptr;
  for (const Line& whole : LinesOf(source)) {
    const Range range = Trimmed(source, whole.range);
    std::string_view line = range.In(source);
    if (line.empty()) continue;
    const std::string_view keyword = line.substr(0, line.find_first_of(" \t\""));
    if (!entries.back().translations.empty() && !keyword.empty() && !keyword.starts_with("msgstr"))
      entries.emplace_back();
    PoEntry& entry = entries.back();
    if (line.starts_with('#')) {
      open = nullptr;
      if (line.starts_with("#~") && !entry.id && !entry.context) {
        entry = {};
        previous_ids.reset();
      }
      if (line.starts_with("#|") && !previous_ids) previous_ids = whole.range.begin;
      if (!line.starts_with("#,")) continue;
      entry.flags_range = {range.begin + 2, range.end};
      entry.flags.append(line.substr(1));
      continue;
    }
    if (!keyword.empty()) {
      const bool is_first = !entry.context && !entry.id;
      if (is_first)
        entry.place_for_flags = std::exchange(previous_ids, {}).value_or(whole.range.begin);
      const std::string next_form =
          entry.plural_id ? fmt::format("msgstr[{}]", entry.translations.size()) : "msgstr";
      const bool takes_form =
          entry.id && entry.translations.size() < (entry.plural_id ? kMostForms : 1);
      open = keyword == "msgctxt" && is_first                            ? &entry.context
             : keyword == "msgid" && !entry.id                           ? &entry.id
             : keyword == "msgid_plural" && entry.id && !entry.plural_id ? &entry.plural_id
             : keyword == next_form && takes_form ? &entry.translations.emplace_back()
                                                  : nullptr;
      if (open != nullptr) open->range.begin = range.begin;
      line = text::TrimStart(line.substr(keyword.size()));
    }
    if (open == nullptr) {
      refuse(range.begin,
             "this line does not belong here. An entry is a msgid and then its msgstr.");
    } else if (line.empty() || !AppendStrings(line, open->text)) {
      refuse(range.begin, "this is not a string in double quotes, with C's escapes.");
    } else {
      open->range.end = range.end;
    }
  }
  if (entries.back().translations.empty()) {
    if (entries.back().id || entries.back().context)
      refuse(entries.back().place_for_flags, "this entry has no msgstr.");
    entries.pop_back();
  }
  return entries;
}

void EscapePo(Text line, size_t place, std::string& out) {
  const char32_t character = line[place];
  if (const size_t which =
          character < 0x80 ? kEscaped.find(static_cast<char>(character)) : std::string_view::npos;
      which != std::string_view::npos) {
    out += {'\\', kEscapeLetters[which]};
  } else if (character < ' ') {
    out += fmt::format("\\{:03o}", static_cast<unsigned>(character));
  } else {
    text::AppendUtf8(character, out);
  }
}

std::string PoLines(std::string_view keyword, std::string_view escaped, std::string_view newline) {
  std::vector<std::string_view> lines;
  size_t start = 0;
  for (size_t at = 0; (at = escaped.find('\\', at)) != std::string_view::npos;) {
    const bool ends_line = escaped.substr(at).starts_with("\\n");
    at += 2;
    if (!ends_line || at >= escaped.size()) continue;
    lines.push_back(escaped.substr(start, at - start));
    start = at;
  }
  if (lines.empty()) return fmt::format("{} \"{}\"", keyword, escaped);
  lines.push_back(escaped.substr(start));
  std::string out = fmt::format("{} \"\"", keyword);
  for (const std::string_view line : lines) out += fmt::format("{}\"{}\"", newline, line);
  return out;
}

}  // namespace pentad::documents
