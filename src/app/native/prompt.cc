#include "app/native/prompt.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "app/config/configurables.h"
#include "base/log.h"
#include "base/suggest.h"
#include "data/records/file_sources.h"
#include "metrics/by_name.h"
#include "text/unicode.h"

namespace pentad::app {
namespace {

// The column that the user named, or the only one left, or one with a target's usual name.
std::string TargetField(const data::Record& record, const std::vector<std::string>& inputs,
                        const data::PairFiles& files) {
  if (!files.target_column.empty()) return files.target_column;
  std::vector<std::string> others;
  for (const auto& [name, field] : record) {
    if (name != "idx" && name != "id" && std::ranges::count(inputs, name) == 0)
      others.push_back(name);
  }
  for (const std::string& name : others) {
    if (others.size() == 1 || name == "label" || name == "target" || name == "targets") return name;
  }
  throw InputError(
      "{}: name the column of the targets with --target-column. The template leaves: {}.",
      files.paths[0].string(), fmt::join(others, ", "));
}

// A first row of plain names is a header, so a field that it lacks is likely a slip.
void RefuseIfHeader(const data::Record& record, const std::string& field,
                    const data::PairFiles& files) {
  std::vector<std::string> names;
  for (const auto& [name, value] : record) {
    if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_/") != std::string::npos)
      return;
    names.push_back(name);
  }
  throw InputError(
      "{} has no column '{}' for the template, only {}.{} If its first row is no header, give "
      "--source-column 1.",
      files.paths[0].string(), field, fmt::join(names, ", "), DidYouMean(field, names));
}

}  // namespace

Prompt::Prompt(const gin::Config& config) {
  const gin::Arguments settings = config.ArgumentsOf(kData);
  if (const gin::Value text = settings["template"]; !text.IsNone()) {
    template_.emplace(text.As<std::string>());
    if (template_->Fields().empty())
      text.Fail("it needs a field in braces, as in 'summarize: {text}'.");
  }
  label_names_ = settings.Get<std::vector<std::string>>("label_names");
  metrics_ = settings.Get<std::vector<std::string>>("metrics");
  for (const std::string& name : metrics_) {
    if (name != tasks::kPerplexity) metrics::CheckMetricName(name);
  }
  if (metrics_.empty())
    metrics_ = label_names_.empty() ? std::vector<std::string>{"bleu", "chrf"}
                                    : std::vector<std::string>{"accuracy"};
}

std::vector<data::TextPair> Prompt::ReadPairs(const data::PairFiles& files) const {
  std::optional<std::vector<data::TextPair>> pairs = ReadByFieldNames(files);
  if (!pairs) {
    pairs = data::ReadPairs(files);
    for (data::TextPair& pair : *pairs)
      pair.source = InputFor(pair.source, files.paths[0].string());
  }
  for (size_t i = 0; !label_names_.empty() && i < pairs->size(); ++i) {
    try {
      (*pairs)[i].target = tasks::LabelName((*pairs)[i].target, label_names_);
    } catch (const InputError& error) {
      throw InputError("{}, example {}: {}", files.paths.back().string(), i + 1, error.what());
    }
  }
  return *pairs;
}

// Empty if the template's one field simply stands for the source, whatever its column is called.
std::optional<std::vector<data::TextPair>> Prompt::ReadByFieldNames(
    const data::PairFiles& files) const {
  if (!template_) return std::nullopt;
  const std::vector<std::string> fields = template_->Fields();
  const bool by_position = files.paths.size() > 1 || files.paths[0] == "-" ||
                           !files.source_column.empty() ||
                           (!files.target_column.empty() &&
                            std::isdigit(static_cast<unsigned char>(files.target_column[0])) != 0);
  if (by_position && fields.size() == 1) return std::nullopt;
  if (by_position) {
    throw InputError(
        "a template with several fields needs one file with a header, and a --target-column that "
        "is a name");
  }
  std::vector<data::Record> records;
  try {
    records = data::ReadAllRecords(*data::OpenTable(files.paths, {}));
  } catch (const InputError&) {
    if (fields.size() > 1) throw;
  }
  if (fields.size() == 1 && (records.empty() || !records[0].contains(fields[0]))) {
    if (!records.empty()) RefuseIfHeader(records[0], fields[0], files);
    return std::nullopt;
  }
  if (records.empty()) throw InputError("{} has no rows", files.paths[0].string());
  const std::string target = TargetField(records[0], fields, files);
  std::vector<data::TextPair> pairs;
  for (const data::Record& record : records)
    pairs.push_back({template_->Render(record), tasks::RequiredText(record, target)});
  return pairs;
}

std::string Prompt::InputFor(const std::string& line, const std::string& place) const {
  if (!template_ || text::IsBlank(line)) return line;
  const std::vector<std::string> fields = template_->Fields();
  const size_t given = 1 + std::ranges::count(line, '\t');
  if (fields.size() > 1 && given != fields.size()) {
    throw InputError("{}: this model needs {}, with tabs between them, but the line has {} part(s)",
                     place, fmt::join(fields, " and "), given);
  }
  data::Record record;
  std::istringstream parts(line);
  for (const std::string& field : fields) {
    std::string part = line;
    if (fields.size() > 1 && !std::getline(parts, part, '\t')) part.clear();
    record[field] = std::vector{part};
  }
  return template_->Render(record);
}

void Prompt::LogLineFormat() const {
  if (template_ && template_->Fields().size() > 1)
    LogInfo("Each line is read as: {}", fmt::join(template_->Fields(), " <TAB> "));
}

tasks::Task Prompt::Scoring() const { return {"", {}, {}, label_names_, metrics_}; }

}  // namespace pentad::app
