#pragma once

#include "cli/command.h"

namespace pentad::cli {

// What the shells' scripts call, with the words so far after it.
inline constexpr const char* kCompleteCommand = "__complete";

void AddCompletions(const Command& root);

}  // namespace pentad::cli
