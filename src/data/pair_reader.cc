#include "data/pair_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/log.h"
#include "base/suggest.h"
#include "data/line_reader.h"
#include "data/table.h"
#include "data/table_header.h"
#include "text/unicode.h"

namespace pentad::data {
namespace {

class PairCollector {
 public:
  PairCollector(std::string name, size_t capacity) : name_(std::move(name)) {
    pairs_.reserve(capacity);
  }

  // Takes trimmed text.
  void Add(int64_t line, std::string_view source, std::string_view target) {
    if (source.empty() && target.empty()) {
      empty_.Add(line);
    } else if (source.empty() || target.empty()) {
      one_sided_.Add(line);
    } else {
      pairs_.push_back({text::ToNfc(std::string(source)), text::ToNfc(std::string(target))});
    }
  }

  std::vector<TextPair> Finish() {
    empty_.Log(name_, "skipped as empty");
    one_sided_.Log(name_, "skipped for lack of a source or a target");
    if (pairs_.empty()) {
      throw InputError("found no pairs in {}. Each line needs both a source and a target.", name_);
    }
    return std::move(pairs_);
  }

 private:
  std::string name_;
  std::vector<TextPair> pairs_;
  RowTally empty_;
  RowTally one_sided_;
};

std::vector<TextPair> ReadAlignedFiles(const PairFiles& files) {
  const std::string source_name = files.paths[0].string();
  const std::string target_name = files.paths[1].string();
  if (!files.source_column.empty() || !files.target_column.empty()) {
    throw InputError(
        "--source-column and --target-column choose columns of one tab-separated file, but two "
        "files were given: all of {} is the source and all of {} the target. Drop the flags.",
        source_name, target_name);
  }
  if (source_name == "-" && target_name == "-") {
    throw InputError("standard input cannot be both the source file and the target file.");
  }
  LineReader sources(files.paths[0]);
  LineReader targets(files.paths[1]);
  PairCollector collector(fmt::format("{} and {}", source_name, target_name), 0);
  ForEachAlignedLine(std::array{&sources, &targets}, [&](std::span<const std::string> lines) {
    collector.Add(sources.line_number(), text::TrimSpace(lines[0]), text::TrimSpace(lines[1]));
  });
  return collector.Finish();
}

// What to do about a line with no tab, judged by how the top of the file is separated.
std::string AdviceForMissingTab(const Table& table) {
  constexpr size_t kSampledRows = 100;
  const std::span sample = table.rows().first(std::min(table.rows().size(), kSampledRows));
  const auto count = [&](const auto& test) {
    return std::count_if(sample.begin(), sample.end(), test);
  };
  const int64_t filled = count([](const TableRow& row) { return row.FilledCells() > 0; });
  if (count([](const TableRow& row) { return row.cells.size() > 1; }) * 2 >= filled) {
    return "Put a tab between the source and the target, or remove the line.";
  }
  for (const auto& separator :
       {std::pair(';', "semicolon"), std::pair('|', "bar"), std::pair(',', "comma")}) {
    const int64_t separated = count([&](const TableRow& row) {
      return row.cells[0].find(separator.first) != std::string_view::npos;
    });
    if (separated * 5 >= filled * 4) {
      return fmt::format("The file looks {}-separated: save it as tab-separated text.",
                         separator.second);
    }
  }
  return "Each line needs a source, a tab and a target. If the targets are in a second file, give "
         "both files.";
}

[[noreturn]] void ThrowMissingTab(const Table& table, const TableRow& row) {
  throw InputError("{}:{}: this line has no tab. {}", table.name(), row.line,
                   AdviceForMissingTab(table));
}

// Counts from 0. Nothing if the column is given by name.
std::optional<size_t> NumberedColumn(std::string_view flag, const std::string& column,
                                     size_t by_default) {
  if (column.empty()) return by_default;
  int64_t number = 0;
  const char* end = column.data() + column.size();
  if (std::from_chars(column.data(), end, number).ptr != end) return std::nullopt;
  if (number < 1) throw InputError("{} is {}, but columns count from 1.", flag, column);
  return number - 1;
}

size_t NamedColumn(const Table& table, const TableRow& header, const std::string& name) {
  if (const std::optional<size_t> column = FindColumn(header, name)) return *column;
  const std::vector<std::string> names(header.cells.begin(), header.cells.end());
  throw InputError(
      "{}:{}: no column is called '{}'; this row has '{}'.{} If the file has no header, give the "
      "column's number.",
      table.name(), header.line, name, fmt::join(names, "', '"), DidYouMean(name, names));
}

struct TableLayout {
  // Indices of a row and of two columns.
  std::optional<size_t> header;
  size_t source;
  size_t target;
};

// The first two columns, unless the header itself says which is the source and which the target.
TableLayout DefaultLayout(const Table& table) {
  constexpr std::pair<const char*, const char*> kRoles[] = {
      {"source", "target"}, {"src", "tgt"}, {"input", "output"}, {"inputs", "targets"}};
  const std::optional<size_t> header = DetectHeader(table.rows(), 0, 1);
  if (!header) return {header, 0, 1};
  for (const auto& [source_name, target_name] : kRoles) {
    const std::optional<size_t> source = FindColumn(table.rows()[*header], source_name);
    const std::optional<size_t> target = FindColumn(table.rows()[*header], target_name);
    if (source && target) return {header, *source, *target};
  }
  return {header, 0, 1};
}

TableLayout FindLayout(const Table& table, const PairFiles& files) {
  if (files.source_column.empty() && files.target_column.empty()) return DefaultLayout(table);
  const auto source = NumberedColumn("--source-column", files.source_column, 0);
  const auto target = NumberedColumn("--target-column", files.target_column, 1);
  if (source && target) return {DetectHeader(table.rows(), *source, *target), *source, *target};

  std::vector<std::string> names;
  if (!source) names.push_back(files.source_column);
  if (!target) names.push_back(files.target_column);
  const std::optional<size_t> header = FindNamedHeader(table.rows(), names);
  if (!header) {
    throw InputError("{} has no tab-separated header with a column called '{}'. {}", table.name(),
                     names.front(), AdviceForMissingTab(table));
  }
  const TableRow& row = table.rows()[*header];
  return {header, source ? *source : NamedColumn(table, row, files.source_column),
          target ? *target : NamedColumn(table, row, files.target_column)};
}

void RequireColumns(const Table& table, const TableRow& row, const TableLayout& layout) {
  const size_t needed = std::max(layout.source, layout.target) + 1;
  if (row.cells.size() >= needed) return;
  if (row.cells.size() == 1) ThrowMissingTab(table, row);
  throw InputError(
      "{}:{}: this row has {} columns, but column {} is asked for. Check the row, and "
      "--source-column and --target-column.",
      table.name(), row.line, row.cells.size(), needed);
}

void LogHeader(const Table& table, size_t header, const TableLayout& layout) {
  RowTally titles;
  for (const TableRow& row : table.rows().first(header)) titles.Add(row.line);
  titles.Log(table.name(), "skipped above the header");
  const TableRow& row = table.rows()[header];
  LogInfo("{}: line {} is a header; the source is '{}' and the target is '{}'", table.name(),
          row.line, row.cells[layout.source], row.cells[layout.target]);
}

// A row wider than most may have a tab inside a sentence, so those are counted apart.
void LogExtraColumns(const Table& table, std::span<const TableRow> rows,
                     const TableLayout& layout) {
  std::map<size_t, int64_t> rows_of_width;
  for (const TableRow& row : rows) rows_of_width[row.cells.size()] += row.FilledCells() > 0;
  const auto usual = std::max_element(rows_of_width.begin(), rows_of_width.end(),
                                      [](auto a, auto b) { return a.second < b.second; });
  RowTally extra;
  RowTally wide;
  for (const TableRow& row : rows) {
    if (row.FilledCells() <= 2) continue;
    (row.cells.size() > usual->first ? wide : extra).Add(row.line);
  }
  extra.Log(table.name(), fmt::format("with other columns than {} and {}, which are ignored",
                                      layout.source + 1, layout.target + 1));
  wide.Log(table.name(), "with more tabs than the rest; check for a tab inside a sentence");
}

std::vector<TextPair> ReadTabSeparatedFile(const PairFiles& files) {
  LineReader reader(files.paths[0]);
  const Table table(reader);
  const TableLayout layout = FindLayout(table, files);
  if (layout.source == layout.target) {
    throw InputError(
        "column {} of {} would be both the source and the target. Give --source-column and "
        "--target-column different columns.",
        layout.source + 1, table.name());
  }
  std::span<const TableRow> rows = table.rows();
  std::span<const std::string_view> header_cells;
  if (layout.header) {
    RequireColumns(table, rows[*layout.header], layout);
    LogHeader(table, *layout.header, layout);
    header_cells = rows[*layout.header].cells;
    rows = rows.subspan(*layout.header + 1);
  }

  PairCollector collector(table.name(), rows.size());
  RowTally repeated_headers;
  for (const TableRow& row : rows) {
    if (row.FilledCells() == 0) {
      collector.Add(row.line, "", "");
    } else if (std::equal(row.cells.begin(), row.cells.end(), header_cells.begin(),
                          header_cells.end())) {
      repeated_headers.Add(row.line);
    } else {
      RequireColumns(table, row, layout);
      collector.Add(row.line, row.cells[layout.source], row.cells[layout.target]);
    }
  }
  repeated_headers.Log(table.name(), "skipped for repeating the header");
  LogExtraColumns(table, rows, layout);
  return collector.Finish();
}

}  // namespace

std::vector<TextPair> ReadPairs(const PairFiles& files) {
  if (files.paths.size() == 1) return ReadTabSeparatedFile(files);
  if (files.paths.size() == 2) return ReadAlignedFiles(files);
  throw InputError(
      "{} data files were given. Give one tab-separated file, or a source file and a target file.",
      files.paths.size());
}

}  // namespace pentad::data
