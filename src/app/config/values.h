#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gin/config.h"

// Checked reads of gin values, and the writing of bindings.
namespace pentad::app {

// Far above any real model or run, and low enough that sizes cannot overflow.
inline constexpr int64_t kLargestSize = 1 << 20;
inline constexpr int64_t kMostSteps = int64_t{1} << 40;
// Ranking the candidates of a beam takes time that grows as its cube.
inline constexpr int64_t kWidestBeam = 128;

// Where the bindings that Bind makes say they come from.
inline constexpr const char* kChosenByPentad = "Pentad's choice";

double Positive(const gin::Value& value);
// At least 0 and below 1.
double Fraction(const gin::Value& value);
std::optional<double> OptionalPositive(const gin::Value& value, double unit = 1);
std::optional<int64_t> OptionalInt(const gin::Value& value, int64_t least);

// Numbers are compared by value, so 1 equals 1.0.
bool AreEqual(const gin::Value& a, const gin::Value& b);

std::string GinList(const std::vector<std::string>& texts);
inline const char* GinBool(bool flag) { return flag ? "True" : "False"; }

// "configurable.parameter = value", and a line break.
std::string BindingText(const gin::Config& config, const char* configurable,
                        std::string_view parameter);

// `value` is gin text, or a number.
template <typename T>
void Bind(gin::Config& config, const char* configurable, const char* parameter, const T& value) {
  config.ParseBinding(fmt::format("{}.{} = {}", configurable, parameter, value), kChosenByPentad);
}

template <typename T>
void BindIfNone(gin::Config& config, const char* configurable, const char* parameter,
                const T& value) {
  if (config.ArgumentsOf(configurable)[parameter].IsNone())
    Bind(config, configurable, parameter, value);
}

}  // namespace pentad::app
