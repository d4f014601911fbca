#include "base/shell.h"

namespace pentad {

std::string QuotedForShell(std::string_view word) {
  if (word.find_first_of(" \t\n'\"\\$`#&;|<>()[]{}*?!~") == word.npos) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

}  // namespace pentad
