#include "documents/formats/message_reader.h"

#include "text/unicode.h"

namespace pentad::documents {

void MessageReader::Read(std::string_view text, SegmentBuilder& builder) {
  for (size_t at = 0; at < text.size();) {
    const size_t syntax = SyntaxAt(text.substr(at));
    if (syntax == 0) {
      ++at;
      continue;
    }
    builder.AddLines(text.substr(0, at));
    if (text[at] == '#') {
      builder.AddNumber(is_singular_ ? 1 : 37, {.bytes = "#"});
    } else {
      const std::string_view choice = text::TrimEnd(text.substr(at, syntax - 1));
      is_singular_ = choice.ends_with("one") || choice.ends_with("=1");
      const std::u32string characters = text::DecodeUtf8(text.substr(at, syntax));
      Markup markup;
      for (size_t i = 0; i < characters.size(); ++i) escape_(characters, i, markup.bytes);
      builder.Add(Span::kBreak, markup);
    }
    text.remove_prefix(at + syntax);
    at = 0;
  }
  builder.AddLines(text);
}

size_t MessageReader::SyntaxAt(std::string_view rest) {
  constexpr size_t kLongest = 200;
  const std::string_view ahead = rest.substr(0, kLongest);
  const bool in_choice = !open_.empty() && open_.back();
  // Vue's plurals.
  if (ahead.starts_with(" | ")) return 3;
  if (ahead[0] == '#') return in_choice ? 1 : 0;
  if (ahead[0] == '{') {
    const size_t next = ahead.find_first_of("{}", 1), comma = ahead.find(',');
    const std::string_view kind = comma < next ? text::TrimStart(ahead.substr(comma + 1)) : "";
    const bool chooses = next != std::string_view::npos && ahead[next] == '{' &&
                         (kind.starts_with("plural") || kind.starts_with("select"));
    open_.push_back(chooses);
    return chooses ? next + 1 : 0;
  }
  if (ahead[0] != '}' || open_.empty()) return 0;
  const size_t next = in_choice ? ahead.find_first_of("{}", 1) : std::string_view::npos;
  if (next == std::string_view::npos || ahead[next] == '}') open_.pop_back();
  return next + 1;
}

}  // namespace pentad::documents
