#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "data/record.h"

namespace pentad::data {

using RecordVisitor = std::function<void(const Record&)>;

// A column as the user gives it: "name", or "name=source" if the file may call it otherwise.
struct ColumnChoice {
  std::string name;
  std::string source;
};

// The name of a column that is counted but not kept.
inline constexpr std::string_view kSkippedColumn = "_";

// What the files say about their fields, beyond what the records show.
struct TableTraits {
  // JSON tells numbers from text; in other files everything is text.
  bool typed = false;
  // Fields written as lists, even if each held one value.
  std::set<std::string> lists;
};

// Visits the records of the files that OpenTable takes, of which there must be at least one. Only
// tab-separated files and whole JSON documents are held in memory.
TableTraits ReadTableRecords(const std::vector<std::filesystem::path>& files,
                             const std::vector<std::string>& columns, const RecordVisitor& visit);

// For messages.
std::string NameOfFiles(const std::vector<std::filesystem::path>& files);
std::string MissingFieldMessage(const Record& record, std::string_view name);

}  // namespace pentad::data
