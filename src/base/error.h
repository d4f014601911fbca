#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace pentad {

// A failure that is not the user's doing. The program exits with status 1.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// A fault in the user's files, flags or configuration. The program exits with status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace pentad
