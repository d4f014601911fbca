#include "documents/span_patterns.h"

#include <algorithm>
#include "documents/marks.h"
#include "text/unicode.h"

namespace pentad::documents {
namespace {

constexpr size_t kLongestMarkup = 2000, kLongestName = 256;

bool IsAsciiLetter(char32_t character) { return character < 0x80 && IsLetter(character); }
bool IsOfName(char32_t character) {
  return IsAsciiLetter(character) || IsDigit(character) || character == '_';
}

size_t LengthThrough(Text rest, Text closer, size_t from) {
  const size_t found = rest.find(closer, from);
  return found == Text::npos ? 0 : found + closer.size();
}

size_t BracesLength(Text rest) {
  constexpr int kDeepest = 8;
  int depth = 0;
  for (size_t i = 0; i < rest.size() && rest[i] != '\n' && depth <= kDeepest; ++i) {
    depth += rest[i] == '{' ? 1 : rest[i] == '}' ? -1 : 0;
    if (depth == 0) return i + 1;
  }
  return 0;
}

size_t PrintfLength(Text rest) {
  if (At(rest, 1) == '%') return 2;
  if (const size_t name = Skip(rest, 1, IsOfName); name > 2 && At(rest, name) == '%')
    return name + 1;
  size_t end = At(rest, 1) == '(' ? Skip(rest, 2, IsOfName) + 1 : 1;
  if (end > 1 && At(rest, end - 1) != ')') return 0;
  end = Skip(rest, end, [](char32_t c) { return IsDigit(c) || IsAmong(c, U"$#+-.*"); });
  end = Skip(rest, end, [](char32_t c) { return IsAmong(c, U"hlzjtL"); });
  // gettext's name for one of <inttypes.h>.
  if (rest.substr(std::min(end, rest.size())).starts_with(U"<PRI"))
    return LengthThrough(rest, U">", end);
  if (IsAmong(At(rest, end), U"sdiuofFeEgGxXcpmr@S")) return end + 1;
  return IsDigit(At(rest, 1)) ? Skip(rest, 1, IsDigit) : 0;
}

// Without the punctuation of the sentence around it.
size_t RunLength(Text rest) {
  Text run = rest.substr(0, Skip(rest, 0, [](char32_t c) {
                           return !text::IsSpace(c) && !IsMark(c) &&
                                  !IsAmong(c, U"<>\"`“”„«»、，。！？）」");
                         }));
  int unopened = 0;
  for (const char32_t c : run) unopened += IsAmong(c, U")]") ? 1 : IsAmong(c, U"([") ? -1 : 0;
  while (!run.empty() &&
         (IsAmong(run.back(), U".,;:!?'’*") || (IsAmong(run.back(), U")]") && unopened-- > 0)))
    run.remove_suffix(1);
  return run.size();
}

}  // namespace

size_t TagLength(Text rest) {
  if (At(rest, 0) != '<') return 0;
  rest = rest.substr(0, kLongestMarkup);
  if (rest.starts_with(U"<!--")) return LengthThrough(rest, U"-->", 4);
  if (const char32_t first = At(rest, At(rest, 1) == '/' ? 2 : 1); !IsOfName(first)) return 0;
  // <0> is a tag in some frameworks, but <10 and >2 is not.
  if (const size_t end = Skip(rest, 1, IsDigit); end > 1 && !IsAmong(At(rest, end), U"/>"))
    return 0;
  for (size_t i = 1; i < rest.size() && rest[i] != '<'; ++i) {
    // Many words without an attribute's value are prose between two signs.
    if (rest[i] == '>')
      return std::ranges::count(rest.substr(0, i), ' ') < 4 || rest.find('=') < i ? i + 1 : 0;
    if (IsAmong(rest[i], U"\"'") && rest[i - 1] == '=')
      i = std::min(rest.find(rest[i], i + 1), rest.size());
  }
  return 0;
}

size_t PlaceholderLength(Text rest) {
  rest = rest.substr(0, kLongestMarkup);
  const char32_t first = At(rest, 0);
  if (first == '{') return BracesLength(rest);
  if (IsAmong(first, U"$%#") && At(rest, 1) == '{') {
    const size_t braces = BracesLength(rest.substr(1));
    return braces > 0 ? braces + 1 : 0;
  }
  if (first == '%') return PrintfLength(rest.substr(0, kLongestName));
  if (rest.starts_with(U"$t(")) return LengthThrough(rest.substr(0, kLongestName), U")", 3);
  if (first == '$' && IsAsciiLetter(At(rest, 1))) {
    const size_t end = Skip(rest, 1, IsOfName);
    // Chrome's are $NAME$.
    return At(rest, end) == '$' && !IsOfName(At(rest, end + 1)) && At(rest, end + 1) != '{'
               ? end + 1
               : end;
  }
  if (first == '[' && At(rest, 1) == '[')
    return LengthThrough(rest.substr(0, kLongestName), U"]]", 2);
  if (first == '`') {
    const size_t ticks = Skip(rest.substr(0, 3), 0, [](char32_t c) { return c == '`'; });
    if (ticks == 1 && text::IsSpace(At(rest, 1))) return 0;
    return LengthThrough(ticks == 1 ? rest.substr(0, rest.find('\n')) : rest, rest.substr(0, ticks),
                         ticks);
  }
  if (first != '&') return 0;
  const size_t end = Skip(rest.substr(0, 32), At(rest, 1) == '#' ? 2 : 1, IsOfName);
  return end > 2 && At(rest, end) == ';' ? end + 1 : 0;
}

size_t AddressLength(Text rest) {
  const Text start = rest.substr(0, kLongestName);
  const size_t name = Skip(start, 0, [](char32_t c) { return IsOfName(c) || IsAmong(c, U".+-"); });
  const Text after = start.substr(name);
  const bool is_url = (name > 1 && after.starts_with(U"://")) || start.starts_with(U"mailto:") ||
                      (start.starts_with(U"www.") && IsOfName(At(start, 4)));
  const bool is_path =
      (name == 1 && after.starts_with(U":\\")) || start.starts_with(U"\\\\") ||
      start.starts_with(U"~/") || start.starts_with(U"./") || start.starts_with(U"../") ||
      (At(start, 0) == '/' && IsOfName(At(start, 1)) && At(start, Skip(start, 1, IsOfName)) == '/');
  // After a word, \n, \t and \r\n are more likely escapes, unless that word is a domain's name.
  const bool is_escape = IsAmong(At(after, 1), U"nt") || after.starts_with(U"\\r\\n");
  const bool is_domain =
      std::ranges::none_of(start.substr(0, name), IsLower) && IsLower(At(after, 2));
  const bool is_relative_path = name > 1 && IsOfName(start[name - 1]) && after.starts_with('\\') &&
                                IsAsciiLetter(At(after, 1)) && (!is_escape || is_domain);
  if (is_url || is_path || is_relative_path) return RunLength(rest);
  const auto through_last_name = [&](size_t from, Text joiners) {
    size_t end = Skip(start, from, [&](char32_t c) { return IsOfName(c) || IsAmong(c, joiners); });
    while (!IsOfName(start[end - 1])) --end;
    return end;
  };
  if (after.starts_with('@') && IsOfName(At(after, 1))) return through_last_name(name + 1, U".-");
  if (start.starts_with(U"--") && IsAsciiLetter(At(start, 2))) return through_last_name(2, U"-=");
  const size_t word = Skip(start, 0, IsOfName), line = start.substr(0, word).find('_', 1);
  return line != Text::npos && line + 1 < word ? through_last_name(0, U".") : 0;
}

size_t BreakLength(Text rest) {
  const char32_t first = At(rest, 0);
  if (IsAmong(first, U"\n\r\t\u0085\u2028\u2029")) return 1;
  if (first == '\\' && IsAmong(At(rest, 1), U"nrt")) return 2;
  if (rest.starts_with(U"{%")) return LengthThrough(rest.substr(0, kLongestName), U"%}", 2);
  if (!IsAmong(first, U".·-_=*")) return 0;
  // Four dots may be an ellipsis that ends a sentence.
  constexpr size_t kFewestMarks = 5;
  size_t end = 0, marks = 0;
  for (size_t next = 0; At(rest, next) == first; next = end + (At(rest, end) == ' ' ? 1 : 0)) {
    end = next + 1;
    ++marks;
  }
  return marks >= kFewestMarks ? end : 0;
}

size_t BulletLength(Text rest) {
  rest = rest.substr(0, 8);
  size_t end = Skip(rest, 0, [](char32_t c) { return IsAmong(c, U"-*•·‣◦#>"); });
  if (const size_t digits = Skip(rest, 0, IsDigit);
      digits > 0 && digits < 3 && IsAmong(At(rest, digits), U".)"))
    end = digits + 1;
  return At(rest, end) == ' ' ? end : 0;
}

bool IsPositional(Text placeholder) {
  if (placeholder == U"{}") return true;
  return placeholder.starts_with('%') && IsLetter(placeholder.back()) &&
         placeholder.find_first_of(U"$({") == Text::npos;
}

}  // namespace pentad::documents
