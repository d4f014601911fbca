#pragma once

#include "cli/command.h"
#include "cli/sugar.h"
#include "data/pair_reader.h"

namespace pentad::cli {

// Returns the flag or argument `name`, which takes the files.
inline Option AddPairFiles(const Command& command, const char* name, data::PairFiles& files) {
  const Option paths = command.Add(name, files.paths, kData.placeholder, kData.help).Files(2);
  command.Add(kSourceColumn.flag, files.source_column, "C", kSourceColumn.help);
  command.Add(kTargetColumn.flag, files.target_column, "C", kTargetColumn.help);
  return paths;
}

}  // namespace pentad::cli
