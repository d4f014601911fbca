#include "data/input/reading_report.h"

#include <algorithm>

#include "base/log.h"

namespace pentad::data {

void ReadingReport::Note(std::string_view file, const std::string& text) {
  if (!quiet_ && notes_.insert(text).second) LogInfo("{}: {}", file, text);
}

void ReadingReport::Count(std::string_view what, std::string_view file, int64_t line) {
  auto tally = std::find_if(tallies_.begin(), tallies_.end(),
                            [&](const Tally& other) { return other.what == what; });
  if (tally == tallies_.end()) {
    tally = tallies_.insert(tally, {std::string(what), std::string(file), line});
  }
  ++tally->rows;
  tally->in_several_files = tally->in_several_files || file != tally->first_file;
}

void ReadingReport::LogCounts() const {
  for (const auto& [what, file, line, rows, in_several_files] : tallies_) {
    if (in_several_files) {
      LogInfo("{} rows {} (first at {}:{})", rows, what, file, line);
    } else if (rows == 1) {
      LogInfo("{}: 1 row {} (line {})", file, what, line);
    } else {
      LogInfo("{}: {} rows {} (first at line {})", file, rows, what, line);
    }
  }
}

}  // namespace pentad::data
