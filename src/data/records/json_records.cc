#include "data/records/json_records.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "data/records/json_layouts.h"
#include "text/unicode.h"

namespace pentad::data {
namespace {

using nlohmann::json;

void AppendNumber(float value, Field& field) {
  if (const auto* whole = std::get_if<std::vector<int64_t>>(&field)) {
    field = std::vector<float>(whole->begin(), whole->end());
  }
  std::get<std::vector<float>>(field).push_back(value);
}

void AppendJsonScalar(const json& value, const std::string& name, Field& field) {
  auto* texts = std::get_if<std::vector<std::string>>(&field);
  if (value.is_string() ? texts == nullptr : texts != nullptr && !texts->empty()) {
    throw InputError("the list '{}' mixes text and numbers.", name);
  }
  if (value.is_string()) return texts->push_back(value.get<std::string>());
  if (texts != nullptr) field = std::vector<int64_t>();
  if (value.is_number_unsigned() && value.get<uint64_t>() > INT64_MAX) {
    throw InputError("'{}' is too large for a 64-bit number. Put it in quotes.", name);
  }
  auto* whole = std::get_if<std::vector<int64_t>>(&field);
  if (value.is_boolean() || value.is_number_integer()) {
    const int64_t number = value.is_boolean() ? int64_t{value.get<bool>()} : value.get<int64_t>();
    return whole != nullptr ? whole->push_back(number)
                            : AppendNumber(static_cast<float>(number), field);
  }
  AppendNumber(value.get<float>(), field);
}

// Turns JSON objects into records. A list of objects becomes a list for each of their keys.
class JsonFlattener {
 public:
  JsonFlattener(std::span<const ColumnChoice> columns, std::set<std::string>& lists)
      : columns_(columns), lists_(lists) {}

  Record Flatten(const json& object) {
    if (!object.is_object()) {
      throw InputError("a record must be an object in braces, but this is a JSON {}.",
                       object.type_name());
    }
    Record record;
    Add(object, "", /*in_list=*/false, /*depth=*/0, record);
    return columns_.empty() ? record : Choose(record);
  }

 private:
  void Add(const json& value, const std::string& name, bool in_list, int depth, Record& record) {
    constexpr int kDeepestNesting = 64;
    if (depth > kDeepestNesting) throw InputError("'{:.40}' is nested too deeply.", name);
    if (value.is_object()) {
      for (const auto& item : value.items()) {
        Add(item.value(), name.empty() ? item.key() : name + "/" + item.key(), in_list, depth + 1,
            record);
      }
    } else if (value.is_array() && !value.empty()) {
      for (const json& element : value) Add(element, name, /*in_list=*/true, depth + 1, record);
    } else {
      Field& field = record[name];
      if (in_list) (columns_.empty() ? lists_ : source_lists_).insert(name);
      if (!value.is_null() && !value.is_array()) AppendJsonScalar(value, name, field);
    }
  }

  // Choosing "answers" takes "answers/text" and its siblings.
  bool ChooseSubtree(const Record& record, const std::string& source, const std::string& name,
                     Record& chosen) {
    bool found = false;
    for (const auto& [key, field] : record) {
      if (key != source && !key.starts_with(source + "/")) continue;
      const std::string new_key = name + key.substr(source.size());
      chosen[new_key] = field;
      if (source_lists_.contains(key)) lists_.insert(new_key);
      found = true;
    }
    return found;
  }

  Record Choose(const Record& record) {
    Record chosen;
    for (const auto& [name, source] : columns_) {
      if (!ChooseSubtree(record, source, name, chosen) &&
          !ChooseSubtree(record, name, name, chosen)) {
        throw InputError("{}", MissingFieldMessage(record, source));
      }
    }
    return chosen;
  }

  std::span<const ColumnChoice> columns_;
  std::set<std::string>& lists_;
  // Lists under the names that the file gives them, before `columns_` renames them.
  std::set<std::string> source_lists_;
};

bool IsJsonObjectLine(const std::string* line) {
  return line != nullptr && text::TrimSpace(*line).starts_with('{') && json::accept(*line);
}

}  // namespace

bool HasJsonName(const std::filesystem::path& path) {
  std::filesystem::path name = path.filename();
  for (const char* packed : {".gz", ".zst", ".xz", ".bz2", ".zip"}) {
    if (name.extension() == packed) name = name.stem();
  }
  return name.extension() == ".json" || name.extension() == ".jsonl" ||
         name.extension() == ".ndjson";
}

bool HoldsJson(LineReader& reader) {
  const std::string* first = reader.Peek();
  return first != nullptr && (HasJsonName(reader.name()) || IsJsonObjectLine(first));
}

void ReadJsonRecords(LineReader& reader, std::span<const ColumnChoice> columns,
                     const RecordVisitor& visit, std::set<std::string>& lists) {
  JsonFlattener flattener(columns, lists);
  const auto read = [&](const std::string& text, const std::string& place) {
    std::vector<Record> records;
    try {
      ForEachJsonExample(json::parse(text), [&](const json& example) {
        records.push_back(flattener.Flatten(example));
      });
    } catch (const json::exception& error) {
      // The library's messages start with a code in brackets.
      const std::string_view message = error.what();
      throw InputError("{}: unexpected JSON: {:.300}", place,
                       message.substr(message.find(' ') + 1));
    } catch (const InputError& error) {
      throw InputError("{}: {}", place, error.what());
    }
    for (const Record& record : records) visit(record);
  };

  std::string line;
  while (reader.Peek() != nullptr && text::IsBlank(*reader.Peek())) reader.Next(line);
  if (IsJsonObjectLine(reader.Peek())) {
    while (reader.Next(line)) {
      if (!text::IsBlank(line))
        read(line, fmt::format("{}:{}", reader.name(), reader.line_number()));
    }
    return;
  }
  std::string document(reader.line_number(), '\n');
  while (reader.Next(line)) document.append(line) += '\n';
  if (!text::IsBlank(document)) read(document, reader.name());
}

}  // namespace pentad::data
