#include "serve/settled_text.h"

#include <algorithm>
#include <utility>

namespace pentad::serve {

std::optional<size_t> FindStop(std::string_view text, std::span<const std::string> stops) {
  constexpr size_t kNowhere = std::string_view::npos;
  std::pair<size_t, size_t> end_and_start = {kNowhere, kNowhere};
  for (const std::string& stop : stops) {
    const size_t start = text.find(stop);
    if (start != kNowhere) end_and_start = std::min(end_and_start, {start + stop.size(), start});
  }
  if (end_and_start.second == kNowhere) return std::nullopt;
  return end_and_start.second;
}

std::string_view SettledPart(std::string_view text, std::span<const std::string> stops) {
  // Until its last byte has come, a character decodes as one of these for each byte.
  constexpr std::string_view kReplacement = "\xef\xbf\xbd";
  while (text.ends_with(kReplacement)) text.remove_suffix(kReplacement.size());
  for (size_t start = 0; start < text.size(); ++start) {
    const auto may_begin = [&](const std::string& stop) {
      return stop.starts_with(text.substr(start));
    };
    if (std::ranges::any_of(stops, may_begin)) return text.substr(0, start);
  }
  return text;
}

}  // namespace pentad::serve
