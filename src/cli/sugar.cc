#include "cli/sugar.h"

#include <cerrno>
#include <cmath>
#include <cstdlib>

#include "app/config/values.h"

namespace pentad::cli {
namespace {

std::string GinValue(const Sugar& sugar, const std::vector<std::string>& words) {
  if (sugar.kind != Sugar::kSwitch && words[0].starts_with("--") &&
      words[0].find(' ') == std::string::npos) {
    throw InputError("{} needs a value, but {} follows it", sugar.flag, words[0]);
  }
  if (sugar.kind == Sugar::kText) return gin::Quote(words[0]);
  if (sugar.kind == Sugar::kSwitch) return "True";
  if (sugar.kind != Sugar::kNumber) return app::GinList(words);
  const std::string& word = words[0];
  char* end = nullptr;
  errno = 0;
  const int64_t whole = std::strtoll(word.c_str(), &end, 10);
  if (!word.empty() && *end == '\0' && errno == 0) return std::to_string(whole);
  const double number = std::strtod(word.c_str(), &end);
  if (word.empty() || *end != '\0' || !std::isfinite(number)) {
    throw InputError("{} takes a number, not '{}'", sugar.flag, word);
  }
  return fmt::format("{}", number);
}

}  // namespace

std::string BindingFor(const Sugar& sugar, const std::vector<std::string>& words) {
  return fmt::format("{}.{} = {}", sugar.configurable, sugar.parameter, GinValue(sugar, words));
}

}  // namespace pentad::cli
