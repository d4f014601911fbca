#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "data/input/read_options.h"
#include "data/text_pair.h"

namespace pentad::data {

struct PairFiles {
  // Tables or records of pairs, or a source and a target with matching lines. Each may be a file, a
  // folder or a pattern.
  std::vector<std::filesystem::path> paths;
  // A name, or a number from 1. If they are empty, they are detected.
  std::string source_column = {};
  std::string target_column = {};
  ReadOptions options = {};
};

struct RowPlace {
  std::string_view file;
  int64_t line;
};

// It may take the pair's text.
using PairVisitor = std::function<void(TextPair&, const RowPlace&)>;

// Whether the files are a source and a target. Two files are, unless both clearly hold pairs or the
// options say so.
bool AreAligned(const PairFiles& files);

// One set of flags serves two sets of files, such as those for training and for validation. If only
// one set is aligned, this leaves `files` with the flags that can be meant for them.
PairFiles BesideOtherFiles(PairFiles files, const std::vector<std::filesystem::path>& others);

// Visits at least one pair, in file order, trimmed and in NFC, with bounded memory and at most four
// files open. Logs whatever it detects or skips.
void ForEachPair(const PairFiles& files, const PairVisitor& visit);

std::vector<TextPair> ReadPairs(const PairFiles& files);

}  // namespace pentad::data
