#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/text_pair.h"

namespace pentad::data {

struct PairFiles {
  // One tab-separated file, or a source file and a target file with matching lines.
  std::vector<std::filesystem::path> paths;
  // A name in the header or a number from 1. Empty means 1 for the source and 2 for the target,
  // unless both are empty and the header has columns called "source" and "target" or the like.
  std::string source_column = {};
  std::string target_column = {};
};

// Returns at least one pair, in file order, trimmed and in NFC. Logs whatever it detects or skips.
std::vector<TextPair> ReadPairs(const PairFiles& files);

}  // namespace pentad::data
