#include "app/config/values.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace pentad::app {

double Positive(const gin::Value& value) {
  const auto number = value.As<double>();
  if (!(number > 0)) value.Fail("it must be above 0.");
  return number;
}

double Fraction(const gin::Value& value) {
  const auto number = value.As<double>();
  if (!(number >= 0 && number < 1)) value.Fail("it must be at least 0 and below 1.");
  return number;
}

std::optional<double> OptionalPositive(const gin::Value& value, double unit) {
  return value.IsNone() ? std::nullopt : std::optional(Positive(value) * unit);
}

std::optional<int64_t> OptionalInt(const gin::Value& value, int64_t least) {
  return value.IsNone() ? std::nullopt : std::optional(value.AsInt(least, kMostSteps));
}

std::string GinList(const std::vector<std::string>& texts) {
  std::vector<std::string> quoted(texts.size());
  std::transform(texts.begin(), texts.end(), quoted.begin(), gin::Quote);
  return fmt::format("[{}]", fmt::join(quoted, ", "));
}

}  // namespace pentad::app
