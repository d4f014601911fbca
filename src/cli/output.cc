#include "cli/output.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/error.h"

namespace pentad::cli {

void Print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void PrintLine(std::string_view line) {
  std::fwrite(line.data(), 1, line.size(), stdout);
  std::fputc('\n', stdout);
}

void FlushOutput() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw Error("cannot write the output: {}", std::generic_category().message(errno));
  }
}

}  // namespace pentad::cli
