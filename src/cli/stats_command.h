#pragma once

#include "cli/command.h"

namespace pentad::cli {

void AddDataStats(const Command& data);

}  // namespace pentad::cli
