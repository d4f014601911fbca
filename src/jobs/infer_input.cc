#include "jobs/infer_input.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/parsing.h"
#include "base/random.h"
#include "base/wording.h"

namespace pentad::jobs {
namespace {

constexpr int64_t kMostFaultsShown = 20;
constexpr const char* kIdField = "pentad/id";

bool ChoosesColumns(const InferOptions& options, const plan::Data& data) {
  return !data.source_column.empty() || !options.id_column.empty() ||
         (data.reading.DescribesLayout() && data.reading.format != "lines");
}

bool FillsTemplateByNames(const InferOptions& options, const plan::Data& data,
                          const data::Prompt& prompt) {
  return ChoosesColumns(options, data) && data.source_column.empty() &&
         prompt.FindsFieldsIn(io::ExpandInputs(options.input)[0], data.reading);
}

std::vector<io::Column> InferColumns(const InferOptions& options, const plan::Data& data,
                                     const data::Prompt& prompt, bool by_names) {
  std::vector<io::Column> columns = {
      {io::Column::kSource, "--source-column", data.source_column, "source"}};
  if (by_names) columns = prompt.FieldColumns();
  if (!options.id_column.empty()) {
    columns.push_back({io::Column::kOther, "--id-column", options.id_column, kIdField});
  }
  return columns;
}

}  // namespace

InferInput::InferInput(const InferOptions& options, const plan::Settings& settings)
    : prompt_(settings.Prompt()),
      by_names_(FillsTemplateByNames(options, settings.data, prompt_)),
      has_id_(!options.id_column.empty()),
      rows_(options.input,
            ChoosesColumns(options, settings.data)
                ? settings.data.reading
                : io::ReadOptions{.format = "lines", .encoding = settings.data.reading.encoding},
            InferColumns(options, settings.data, prompt_, by_names_)) {
  if (ChoosesColumns(options, settings.data)) return;
  prompt_.LogLineFormat();
  if (settings.data.reading.format.empty() && prompt_.FieldColumns().size() <= 1)
    rows_.RefuseTables();
}

InferRow InferInput::Convert(io::Row& row) {
  InferRow converted = {.file = std::string(rows_.name()),
                        .line = row.line,
                        .text = {},
                        .input = {},
                        .fields = {},
                        .id = {},
                        .fault = row.fault};
  const std::vector<io::Column> fields = prompt_.FieldColumns();
  converted.text = io::FieldText(row.record, by_names_ ? fields[0].field : "source");
  if (by_names_) {
    for (const io::Column& column : fields)
      converted.fields.emplace_back(io::FieldText(row.record, column.field));
  } else if (fields.size() > 1) {
    for (const std::string_view part : SplitAt('\t', converted.text))
      converted.fields.emplace_back(part);
  }
  if (has_id_) {
    converted.id = {io::FieldText(row.record, kIdField),
                    std::holds_alternative<std::vector<int64_t>>(row.record.at(kIdField))};
  }
  try {
    if (row.fault.empty() && by_names_) {
      converted.text = converted.input = prompt_.Render(row.record);
    } else if (row.fault.empty()) {
      converted.input = prompt_.InputFor(converted.text, {rows_.name(), row.line});
    }
  } catch (const InputError& error) {
    converted.fault = error.what();
  }
  if (!converted.fault.empty()) Count(converted.fault);
  ++rows_read_;
  hash_ = HashText("\xff", HashText(converted.input, hash_));
  if (converted.id) hash_ = HashText("\xff", HashText(converted.id->text, hash_));
  return converted;
}

void InferInput::Count(const std::string& fault) {
  if (++faults_ == 1) first_fault_ = fault;
  if (faults_ <= kMostFaultsShown) LogWarning("{}", fault);
}

void InferInput::Refuse(InferRow& row, std::string_view reason) {
  Count(row.fault = fmt::format("{}:{}: {}", row.file, row.line, reason));
}

std::vector<InferRow> InferInput::NextWindow(int64_t most_rows) {
  constexpr size_t kMostWindowBytes = size_t{16} << 20;
  if (failure_) std::rethrow_exception(failure_);
  std::vector<InferRow> window;
  size_t bytes = 0;
  try {
    for (io::Row row; std::ssize(window) < most_rows && bytes < kMostWindowBytes &&
                      (window.empty() || rows_.Ready()) && rows_.Next(row);) {
      bytes += window.emplace_back(Convert(row)).input.size();
    }
  } catch (const InputError&) {
    if (window.empty()) throw;
    failure_ = std::current_exception();
  }
  return window;
}

void InferInput::Finish() {
  rows_.report().LogCounts();
  if (faults_ > 0) {
    throw InputError("{} of {} rows could not be read, and have empty outputs. The first: {}",
                     WithCommas(faults_), WithCommas(rows_read_), first_fault_);
  }
  rows_.report().RefuseManyDropped(io::kCureForDroppedTexts);
}

}  // namespace pentad::jobs
