#pragma once

#include "cli/command.h"
#include "cli/sugar.h"
#include "data/pair_reader.h"

namespace pentad::cli {

inline void AddReadOptions(const Command& command, data::ReadOptions& options) {
  command.Add(kFormat.flag, options.format, kFormat.placeholder, kFormat.help);
  command.Add(kHeader.flag, options.header, kHeader.placeholder, kHeader.help);
  command.Add(kQuotes.flag, options.quotes, kQuotes.placeholder, kQuotes.help);
}

// Returns the flag or argument `name`, which takes the files.
inline Option AddPairFiles(const Command& command, const char* name, data::PairFiles& files) {
  const Option paths =
      command.Add(name, files.paths, kData.placeholder, kData.help).Files(kMostFiles);
  command.Add(kSourceColumn.flag, files.source_column, "C", kSourceColumn.help);
  command.Add(kTargetColumn.flag, files.target_column, "C", kTargetColumn.help);
  AddReadOptions(command, files.options);
  return paths;
}

}  // namespace pentad::cli
