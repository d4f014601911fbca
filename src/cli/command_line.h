#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"

namespace pentad::cli {

// Fills `flags` from the arguments after the program's name. Returns null if it has only printed
// the help or the version.
Command ParseCommandLine(std::vector<std::string> arguments, Flags& flags);

}  // namespace pentad::cli
