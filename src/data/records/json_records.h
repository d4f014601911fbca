#pragma once

#include <span>

#include "data/line_reader.h"
#include "data/records/table_records.h"

namespace pentad::data {

// True for "a.json", "a.jsonl.gz" and the like.
bool HasJsonName(const std::filesystem::path& path);

// Judges by the name and the first line, which stays unread.
bool HoldsJson(LineReader& reader);

// Reads JSON Lines or one JSON document. With `columns`, keeps only those fields. Adds the names
// of the fields that were lists to `lists`.
void ReadJsonRecords(LineReader& reader, std::span<const ColumnChoice> columns,
                     const RecordVisitor& visit, std::set<std::string>& lists);

}  // namespace pentad::data
