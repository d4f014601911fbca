#pragma once

#include <array>
#include <charconv>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#define PENTAD_API __attribute__((visibility("default")))

namespace pentad {

// One of the command line's flags without its dashes, such as {"batch-size", 32}, where '_' may
// stand for '-'. {"gin.NAME", TEXT} is a gin binding.
struct Setting {
  Setting(std::string flag, std::vector<std::string> list)
      : name(std::move(flag)), words(std::move(list)) {}
  Setting(std::string flag, std::string text) : name(std::move(flag)), words{std::move(text)} {}

  template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Setting(std::string flag, Number number) : name(std::move(flag)) {
    if constexpr (std::is_same_v<Number, bool>) {
      words.emplace_back(number ? "True" : "False");
    } else {
      std::array<char, 64> text = {};
      words.emplace_back(text.data(), std::to_chars(text.data(), &text.back(), number).ptr);
    }
  }

  std::string name;
  std::vector<std::string> words;
};

using Settings = std::vector<Setting>;

PENTAD_API const char* Version();

}  // namespace pentad
