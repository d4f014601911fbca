#include "data/records/table_records.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "base/suggest.h"
#include "data/line_reader.h"
#include "data/records/json_records.h"
#include "data/records/tsv_records.h"
#include "text/unicode.h"

namespace pentad::data {
namespace {

namespace fs = std::filesystem;

std::vector<ColumnChoice> ParseColumnChoices(const std::vector<std::string>& columns) {
  std::vector<ColumnChoice> choices;
  std::set<std::string> names;
  for (const std::string& column : columns) {
    const size_t equals = column.find('=');
    const ColumnChoice choice = {column.substr(0, equals),
                                 equals == std::string::npos ? column : column.substr(equals + 1)};
    if (choice.name.empty() || choice.source.empty()) {
      throw InputError("the columns '{}' include one with no name.", fmt::join(columns, ","));
    }
    if (!names.insert(choice.name).second && choice.name != kSkippedColumn) {
      throw InputError("the columns '{}' include '{}' twice.", fmt::join(columns, ","),
                       choice.name);
    }
    choices.push_back(choice);
  }
  return choices;
}

// Every line gives a record, a blank one too, so that records and lines have the same numbers.
void ReadAlignedRecords(std::span<LineReader* const> readers, std::span<const ColumnChoice> columns,
                        const RecordVisitor& visit) {
  for (const ColumnChoice& column : columns) {
    if (column.name == column.source && column.name != kSkippedColumn) continue;
    throw InputError("each file is one whole column here, so '{}' picks nothing. Give plain names.",
                     column.source);
  }
  ForEachAlignedLine(readers, [&](std::span<const std::string> lines) {
    Record record;
    for (size_t i = 0; i < lines.size(); ++i) {
      record[columns[i].name] = std::vector{std::string(text::TrimSpace(lines[i]))};
    }
    visit(record);
  });
}

bool IsBareColumn(LineReader& reader, std::span<const ColumnChoice> columns) {
  const std::string* first = reader.Peek();
  return columns.size() == 1 && first != nullptr && first->find('\t') == std::string::npos &&
         text::TrimSpace(*first) != columns[0].name && text::TrimSpace(*first) != columns[0].source;
}

}  // namespace

TableTraits ReadTableRecords(const std::vector<fs::path>& files,
                             const std::vector<std::string>& columns, const RecordVisitor& visit) {
  if (files.empty()) throw InputError("no data files were given.");
  if (std::count(files.begin(), files.end(), "-") > 1) {
    throw InputError("standard input can be only one of the data files.");
  }
  const std::vector<ColumnChoice> choices = ParseColumnChoices(columns);
  bool found_any = false;
  const RecordVisitor note_and_visit = [&](const Record& record) {
    found_any = true;
    visit(record);
  };

  TableTraits traits;
  if (files.size() > 1 && files.size() == columns.size() && !HasJsonName(files[0])) {
    std::deque<LineReader> readers;
    std::vector<LineReader*> pointers;
    pointers.reserve(files.size());
    for (const fs::path& path : files) pointers.push_back(&readers.emplace_back(path));
    ReadAlignedRecords(pointers, choices, note_and_visit);
  } else {
    for (const fs::path& path : files) {
      LineReader reader(path);
      if (HoldsJson(reader)) {
        traits.typed = true;
        ReadJsonRecords(reader, choices, note_and_visit, traits.lists);
      } else if (IsBareColumn(reader, choices)) {
        ReadAlignedRecords(std::vector{&reader}, choices, note_and_visit);
      } else {
        ReadTsvRecords(reader, choices, note_and_visit);
      }
    }
  }
  if (!found_any) throw InputError("found no records in {}.", NameOfFiles(files));
  return traits;
}

std::string NameOfFiles(const std::vector<fs::path>& files) {
  std::string first = files[0] == "-" ? "standard input" : files[0].string();
  if (files.size() == 1) return first;
  if (files.size() == 2) return fmt::format("{} and {}", first, files[1].string());
  return fmt::format("{} and {} other files", first, files.size() - 1);
}

std::string MissingFieldMessage(const Record& record, std::string_view name) {
  std::vector<std::string> names;
  for (const auto& entry : record) names.push_back(entry.first);
  return fmt::format("a record has no field '{}'; it has {}.{}", name,
                     names.empty() ? "none" : fmt::format("'{}'", fmt::join(names, "', '")),
                     DidYouMean(name, names));
}

}  // namespace pentad::data
