#include "data/table.h"

#include <algorithm>
#include <map>

#include "base/log.h"
#include "data/line_reader.h"
#include "text/unicode.h"

namespace pentad::data {
namespace {

struct RawCell {
  // With its quotes, if it has any.
  std::string_view text;
  bool quoted;
  bool ends_row;
};

// The length of the CSV-style quoted cell that `text` starts with; 0 if it starts with none.
size_t QuotedLength(std::string_view text) {
  if (!text.starts_with('"')) return 0;
  for (size_t quote = text.find('"', 1); quote != text.npos; quote = text.find('"', quote + 2)) {
    if (text[quote + 1] != '"') {
      const char next = text[text.find_first_not_of(' ', quote + 1)];
      return next == '\t' || next == '\n' ? quote + 1 : 0;
    }
  }
  return 0;
}

// Removes the first cell of `text`, which ends in a line feed. A cell whose quotes do not follow
// the rules is taken as it stands.
RawCell TakeCell(std::string_view& text, bool honour_quotes) {
  const size_t indent = text.find_first_not_of(' ');
  const size_t quoted_length = honour_quotes ? QuotedLength(text.substr(indent)) : 0;
  size_t end = indent + quoted_length;
  while (text[end] != '\t' && text[end] != '\n') ++end;
  const RawCell cell = {text.substr(indent, quoted_length > 0 ? quoted_length : end - indent),
                        quoted_length > 0, text[end] == '\n'};
  text.remove_prefix(end + 1);
  return cell;
}

bool Holds(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

// A sentence may well start and end with a quote, so that alone shows nothing. A program that
// quotes cells does so by a rule, and the file is quoted if it bears one out.
class QuotingEvidence {
 public:
  void AddRow(std::span<const RawCell> row) {
    bool spans_separator = false;
    for (const RawCell& cell : row) {
      if (!cell.quoted) {
        bare_quotes_ += Holds(cell.text, "\"");
        bare_commas_ += Holds(cell.text, ",");
        bare_words_ += cell.text.find_first_not_of("0123456789.-") != cell.text.npos;
        continue;
      }
      const std::string_view inside = cell.text.substr(1, cell.text.size() - 2);
      ++quoted_;
      doubled_quotes_ += Holds(inside, "\"");
      quoted_commas_ += Holds(inside, ",");
      // With both, it is more likely two stray quotes that have swallowed the rows between them.
      spans_separator |= Holds(inside, "\t") != Holds(inside, "\n");
      bare_quotes_ += Holds(inside, "\t") && Holds(inside, "\n");
    }
    Width& width = widths_[row.size()];
    ++(spans_separator ? width.spanning_rows : width.plain_rows);
  }

  bool FileIsQuoted() const {
    int64_t support = doubled_quotes_;
    int64_t doubt = bare_quotes_;
    // Quotes that hold a tab or a line break are right if they give the row a usual width.
    for (const auto& [cells, width] : widths_) {
      (cells > 1 && width.plain_rows > 0 ? support : doubt) += width.spanning_rows;
    }
    // Excel quotes every cell with a comma.
    if (bare_commas_ == 0) support += quoted_commas_;
    // Some writers quote all text, except perhaps a header that someone typed.
    if (bare_words_ * 10 < quoted_) support += quoted_;
    return support > doubt;
  }

 private:
  struct Width {
    int64_t plain_rows = 0;
    int64_t spanning_rows = 0;
  };

  int64_t quoted_ = 0;
  int64_t doubled_quotes_ = 0;
  int64_t quoted_commas_ = 0;
  int64_t bare_quotes_ = 0;
  int64_t bare_commas_ = 0;
  int64_t bare_words_ = 0;
  std::map<size_t, Width> widths_;
};

bool UsesCsvQuoting(std::string_view text) {
  if (!Holds(text, "\"")) return false;
  QuotingEvidence evidence;
  std::vector<RawCell> row;
  while (!text.empty()) {
    row.push_back(TakeCell(text, /*honour_quotes=*/true));
    if (row.back().ends_row) {
      evidence.AddRow(row);
      row.clear();
    }
  }
  return evidence.FileIsQuoted();
}

// Rewrites a quoted cell where it lies. A line break becomes a space, as an example is one line.
std::string_view UnquoteInPlace(std::span<char> cell) {
  size_t length = 0;
  for (size_t i = 1; i + 1 < cell.size(); ++i) {
    if (cell[i] == '"') ++i;
    cell[length++] = cell[i] == '\n' ? ' ' : cell[i];
  }
  return {cell.data(), length};
}

}  // namespace

void RowTally::Add(int64_t line) {
  if (count++ == 0) first_line = line;
}

void RowTally::Log(std::string_view name, std::string_view what) const {
  if (count == 1) LogInfo("{}: 1 row {} (line {})", name, what, first_line);
  if (count > 1) LogInfo("{}: {} rows {} (first at line {})", name, count, what, first_line);
}

int64_t TableRow::FilledCells() const {
  return std::count_if(cells.begin(), cells.end(), [](auto cell) { return !cell.empty(); });
}

Table::Table(LineReader& reader) {
  for (std::string line; reader.Next(line);) {
    // Files joined with cat keep their byte-order marks.
    constexpr std::string_view kByteOrderMark = "\ufeff";
    text_.append(line, line.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0) += '\n';
  }
  name_ = reader.name();
  rows_.reserve(reader.line_number());
  // Rows point into the cells, which therefore must never move.
  cells_.reserve(reader.line_number() + std::count(text_.begin(), text_.end(), '\t'));

  const bool honour_quotes = UsesCsvQuoting(text_);
  RowTally unquoted;
  RowTally joined;
  int64_t line = 1;
  for (std::string_view rest = text_; !rest.empty(); ++line) {
    const int64_t first_line = line;
    const size_t first_cell = cells_.size();
    bool had_quotes = false;
    for (RawCell cell = {}; !cell.ends_row;) {
      cell = TakeCell(rest, honour_quotes);
      if (cell.quoted) {
        had_quotes = true;
        line += std::count(cell.text.begin(), cell.text.end(), '\n');
        cell.text = UnquoteInPlace(
            std::span<char>(text_).subspan(cell.text.data() - text_.data(), cell.text.size()));
      }
      cells_.push_back(text::TrimSpace(cell.text));
    }
    rows_.push_back({first_line, std::span(cells_).subspan(first_cell)});
    if (had_quotes) unquoted.Add(first_line);
    if (line > first_line) joined.Add(first_line);
  }
  unquoted.Log(name_, "with CSV-style quoting, now undone");
  joined.Log(name_, "with a line break in a cell, read as a space");
}

}  // namespace pentad::data
