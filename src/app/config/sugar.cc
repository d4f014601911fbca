#include "app/config/sugar.h"

#include <cerrno>
#include <cmath>
#include <cstdlib>

#include "app/config/values.h"
#include "base/parsing.h"

namespace pentad::sugar {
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
  if (const auto whole = ParseWholeNumber(word)) return std::to_string(*whole);
  const std::optional<double> number = ParseDecimal(word);
  if (!number || !std::isfinite(*number))
    throw InputError("{} takes a number, not '{}'", sugar.flag, word);
  return fmt::format("{}", *number);
}

}  // namespace

std::string BindingFor(const Sugar& sugar, const std::vector<std::string>& words) {
  return fmt::format("{}.{} = {}", sugar.configurable, sugar.parameter, GinValue(sugar, words));
}

}  // namespace pentad::sugar
