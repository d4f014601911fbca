#include "datasets/pairs.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "datasets/document_pairs.h"
#include "io/record_stream.h"
#include "text/unicode.h"

namespace pentad::datasets {
namespace {

void CleanTexts(Record& record, bool earlier_rules) {
  for (auto& entry : record) {
    auto* const texts = std::get_if<std::vector<std::string>>(&entry.second);
    if (texts == nullptr) continue;
    for (std::string& one : *texts) {
      const std::string_view trimmed = earlier_rules ? text::TrimSpace(one) : io::Trimmed(one);
      one = text::ToNfc(trimmed.size() < one.size() ? std::string(trimmed) : std::move(one));
    }
  }
}

// A side with no fields is made by its template alone.
bool IsEmptySide(const Record& record, const std::vector<std::string>& fields) {
  return !fields.empty() && std::ranges::all_of(fields, [&](const std::string& field) {
    const auto found = record.find(field);
    // A field that is missing is likely a slip in the template, which will say so.
    if (found == record.end()) return false;
    const auto* texts = std::get_if<std::vector<std::string>>(&found->second);
    return texts != nullptr && (texts->empty() || texts->front().empty());
  });
}

// Returns whether the row is kept.
bool CleanRow(io::Row& row, const Sides& sides, bool earlier_rules, const std::string& file,
              io::ReadingReport& report) {
  if (row.lacks_field) {
    report.CountDropped("skipped for lack of the source's or the target's field", file, row.line);
    return false;
  }
  CleanTexts(row.record, earlier_rules);
  const bool no_inputs = IsEmptySide(row.record, sides.inputs);
  const bool no_target = IsEmptySide(row.record, sides.targets);
  if (no_target && (no_inputs || sides.inputs.empty())) {
    report.Count("skipped as empty", file, row.line);
  } else if (no_inputs || no_target) {
    report.CountDropped("skipped for lack of a source or a target", file, row.line);
  }
  return !no_inputs && !no_target;
}

}  // namespace

TableFiles PairFiles::AsTable(const std::string& source_field) const {
  return {.paths = paths,
          .options = options,
          .columns = {{io::Column::kSource, "--source-column", source_column, source_field},
                      {io::Column::kTarget, "--target-column", target_column, kTargetField}},
          .clean = Sides{{source_field}, {kTargetField}},
          .allow_dropped_rows = allow_dropped_rows};
}

std::string TableFiles::Settings() const {
  const Sides sides = clean.value_or(Sides());
  std::vector<std::string> parts = {options.format, options.header, options.quotes,
                                    options.encoding, withheld_target.value_or("")};
  for (const io::Column& column : columns) {
    parts.insert(parts.end(), {std::to_string(column.role), column.name, column.field});
  }
  return fmt::format("{} {} {} {} {} {} {}", paths.size(), options.earlier_rules,
                     allow_dropped_rows, clean.has_value(), sides.inputs, sides.targets, parts);
}

io::ReadingLog ForEachRow(const TableFiles& files,
                          const std::function<void(Record&, const io::RowPlace&)>& visit) {
  bool found_any = false;
  const auto take = [&](io::Row& row, const std::string& file, io::ReadingReport& report) {
    if (!row.fault.empty() && !(row.lacks_field && files.clean)) throw InputError("{}", row.fault);
    if (files.clean && !CleanRow(row, *files.clean, files.options.earlier_rules, file, report))
      return;
    if (files.withheld_target && io::FieldText(row.record, kTargetField) == files.withheld_target)
      return report.CountDropped("skipped for a withheld label", file, row.line);
    found_any = true;
    visit(row.record, {file, row.line});
  };
  io::ReadingReport report;
  if (const auto pairs = ReadDocumentPairs(files.paths, files.options, files.columns, report)) {
    for (const DocumentPair& pair : *pairs) {
      io::Row row{pair.line,
                  {{files.columns[0].field, std::vector{pair.source}},
                   {files.columns[1].field, std::vector{pair.target}}}};
      take(row, pair.file, report);
    }
  } else {
    io::RecordStream rows(files.paths, files.options, files.columns);
    for (io::Row row; rows.Next(row);) take(row, rows.name(), rows.report());
    report = rows.report();
  }
  report.LogCounts();
  if (!found_any && files.clean) {
    throw InputError("found no pairs in {}. Each row needs both a source and a target.",
                     io::NameOfFiles(files.paths));
  }
  if (!found_any) throw InputError("found no records in {}.", io::NameOfFiles(files.paths));
  if (!files.allow_dropped_rows) {
    report.RefuseManyDropped(
        "Check the columns and mend those rows, or give --allow-dropped-rows to do without them.");
  }
  return report.log();
}

RecordOrigin Rows(const TableFiles& files) {
  return {files.paths, files.Settings(), [files](const RecordVisitor& visit) {
            return ForEachRow(files, [&](Record& record, const io::RowPlace&) { visit(record); });
          }};
}

void ForEachPair(const PairFiles& files, const PairVisitor& visit) {
  ForEachRow(files.AsTable(), [&](const Record& record, const io::RowPlace& place) {
    visit(io::FieldText(record, "source"), io::FieldText(record, kTargetField), place);
  });
}

PairFiles BesideOtherFiles(PairFiles files, const io::Paths& others) {
  if (files.paths.empty() || others.empty()) return files;
  const bool says_lines = files.options.format == "lines";
  const std::vector<io::Column> columns = files.AsTable().columns;
  const bool aligned = io::AreAligned(files.paths, files.options, columns, says_lines);
  if (aligned == io::AreAligned(others, files.options, columns, says_lines)) return files;
  if (says_lines && !aligned) files.options.format.clear();
  if (says_lines || !aligned) return files;
  return {.paths = files.paths,
          .options = {.encoding = files.options.encoding},
          .allow_dropped_rows = files.allow_dropped_rows};
}

}  // namespace pentad::datasets
