#pragma once

#include <string_view>

#include "cli/command.h"

namespace pentad::cli {

// Whether the ranks of a job share this command's work. The leader runs any other command alone.
bool RunsOnAllRanks(std::string_view command);

// If `words` are a launch, this takes the launched command out of them, since the parser would
// reinterpret words such as "[a,b]".
void AddLaunch(const Command& root, Command::Words& words);

}  // namespace pentad::cli
