#include "data/records/tsv_records.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/log.h"
#include "base/suggest.h"
#include "data/table.h"
#include "data/table_header.h"

namespace pentad::data {
namespace {

struct TsvLayout {
  // An index into the rows.
  std::optional<size_t> header;
  size_t width = 0;
  std::map<std::string, size_t> columns = {};
};

std::optional<size_t> FindChosenColumn(const TableRow& header, const ColumnChoice& column) {
  const std::optional<size_t> found = FindColumn(header, column.source);
  return found ? found : FindColumn(header, column.name);
}

// A column with no name, such as the index that pandas writes, is left out.
TsvLayout LayoutOfWholeHeader(const Table& table, const TableRow& header) {
  TsvLayout layout = {.header = 0, .width = header.cells.size()};
  for (size_t i = 0; i < layout.width; ++i) {
    if (!header.cells[i].empty() && !layout.columns.emplace(header.cells[i], i).second) {
      throw InputError(
          "{}:{}: two columns are called '{}'. If this row is not a header, name the columns.",
          table.name(), header.line, header.cells[i]);
    }
  }
  return layout;
}

std::optional<TsvLayout> LayoutByName(std::span<const TableRow> rows,
                                      std::span<const ColumnChoice> columns) {
  std::vector<std::string> sources;
  for (const ColumnChoice& column : columns) sources.push_back(column.source);
  for (const size_t header : {size_t{0}, FindNamedHeader(rows, sources).value_or(0)}) {
    TsvLayout layout = {.header = header, .width = rows[header].cells.size()};
    for (const ColumnChoice& column : columns) {
      if (const auto index = FindChosenColumn(rows[header], column)) {
        layout.columns[column.name] = *index;
      }
    }
    if (layout.columns.size() == columns.size()) return layout;
  }
  return std::nullopt;
}

[[noreturn]] void ThrowUnmatchedColumns(const Table& table, const TableRow& first,
                                        std::span<const ColumnChoice> columns) {
  const auto missing = std::find_if(columns.begin(), columns.end(), [&](const auto& column) {
    return !FindChosenColumn(first, column);
  });
  std::vector<std::string> cells;
  for (const std::string_view cell : first.cells) cells.push_back(fmt::format("{:.40}", cell));
  throw InputError(
      "{}:{}: no column is called '{}'; this row has '{}'.{} Use the header's names, as NAME or "
      "NEW_NAME=NAME, or name the {} tab-separated column{} in order, with _ for one to skip.",
      table.name(), first.line, missing->source, fmt::join(cells, "', '"),
      DidYouMean(missing->source, cells), cells.size(), cells.size() == 1 ? "" : "s");
}

TsvLayout LayoutInOrder(const Table& table, std::span<const TableRow> rows,
                        std::span<const ColumnChoice> columns) {
  const TableRow& first = rows[0];
  TsvLayout layout = {.header = std::nullopt, .width = columns.size()};
  if (first.cells.size() < layout.width || first.FilledCells() > std::ssize(columns)) {
    ThrowUnmatchedColumns(table, first, columns);
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].name == kSkippedColumn) continue;
    const std::optional<size_t> named = FindChosenColumn(first, columns[i]);
    // A header that has this name elsewhere shows that the order is wrong.
    if (named ? *named != i : columns[i].name != columns[i].source) {
      ThrowUnmatchedColumns(table, first, columns);
    }
    if (named || DetectHeader(rows, i == 0 ? columns.size() - 1 : 0, i) == 0U) layout.header = 0;
    layout.columns[columns[i].name] = i;
  }
  if (layout.header) {
    LogInfo("{}: line {} is a header; its columns are renamed in order", table.name(), first.line);
  }
  return layout;
}

void RequireRowWidth(const Table& table, const TableRow& row, const TsvLayout& layout) {
  const auto surplus = row.cells.subspan(std::min(layout.width, row.cells.size()));
  const bool too_wide = TableRow{row.line, surplus}.FilledCells() > 0;
  const bool too_narrow =
      std::any_of(layout.columns.begin(), layout.columns.end(),
                  [&](const auto& column) { return column.second >= row.cells.size(); });
  if (too_wide || too_narrow) {
    throw InputError("{}:{}: expected {} columns, but this row has {}. Check it for a {}.",
                     table.name(), row.line, layout.width, row.cells.size(),
                     too_wide ? "tab inside the text" : "missing tab");
  }
}

}  // namespace

void ReadTsvRecords(LineReader& reader, std::span<const ColumnChoice> columns,
                    const RecordVisitor& visit) {
  const Table table(reader);
  std::span<const TableRow> rows = table.rows();
  while (!rows.empty() && rows[0].FilledCells() == 0) rows = rows.subspan(1);
  if (rows.empty()) return;

  std::optional<TsvLayout> layout =
      columns.empty() ? LayoutOfWholeHeader(table, rows[0]) : LayoutByName(rows, columns);
  if (!layout) layout = LayoutInOrder(table, rows, columns);
  std::span<const std::string_view> header;
  if (layout->header) header = rows[*layout->header].cells;

  RowTally skipped;
  for (size_t i = 0; i < rows.size(); ++i) {
    const TableRow& row = rows[i];
    if (i == layout->header) continue;
    if (i < layout->header || row.FilledCells() == 0 ||
        std::equal(row.cells.begin(), row.cells.end(), header.begin(), header.end())) {
      skipped.Add(row.line);
      continue;
    }
    RequireRowWidth(table, row, *layout);
    Record record;
    for (const auto& [name, index] : layout->columns) {
      record[name] = std::vector{std::string(row.cells[index])};
    }
    visit(record);
  }
  skipped.Log(table.name(), "skipped as empty, above the header or repeating it");
}

}  // namespace pentad::data
