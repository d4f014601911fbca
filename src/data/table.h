#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pentad::data {

class LineReader;

// Counts the rows that share some trait, to log them once.
struct RowTally {
  int64_t count = 0;
  int64_t first_line = 0;

  void Add(int64_t line);
  // Logs "name: 3 rows <what> (first at line 7)", unless there are none.
  void Log(std::string_view name, std::string_view what) const;
};

struct TableRow {
  // Where the row starts, counting from 1.
  int64_t line;
  // Trimmed, and never none.
  std::span<const std::string_view> cells;

  int64_t FilledCells() const;
};

// A whole tab-separated file. Quotes are text, unless the file shows that they wrap its cells as in
// CSV; then they are undone, and the log says so.
class Table {
 public:
  explicit Table(LineReader& reader);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;

  const std::string& name() const { return name_; }
  std::span<const TableRow> rows() const { return rows_; }

 private:
  std::string name_;
  std::string text_;
  std::vector<std::string_view> cells_;
  std::vector<TableRow> rows_;
};

}  // namespace pentad::data
