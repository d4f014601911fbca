#include "cli/output.h"

#include <cerrno>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/error.h"

namespace pentad::cli {

void PrintLine(std::string_view line) {
  std::fwrite(line.data(), 1, line.size(), stdout);
  std::fputc('\n', stdout);
}

void FlushOutput() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw Error("cannot write the output: {}", std::generic_category().message(errno));
  }
}

JsonLine& JsonLine::Text(std::string_view key, std::string_view text) {
  return Add(key,
             nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

JsonLine& JsonLine::Number(std::string_view key, double number) {
  return Add(key, nlohmann::json(number).dump());
}

JsonLine& JsonLine::Integer(std::string_view key, int64_t number) {
  return Add(key, std::to_string(number));
}

JsonLine& JsonLine::Flag(std::string_view key, bool flag) {
  return Add(key, flag ? "true" : "false");
}

JsonLine& JsonLine::Add(std::string_view key, std::string_view value) {
  fields_ += fmt::format("{}\"{}\": {}", fields_.empty() ? "" : ", ", key, value);
  return *this;
}

}  // namespace pentad::cli
