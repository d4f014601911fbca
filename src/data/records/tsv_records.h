#pragma once

#include <span>

#include "data/line_reader.h"
#include "data/records/table_records.h"

namespace pentad::data {

// `columns` picks from the header if it has them all, and otherwise names the columns in order.
// With no `columns`, the first row is the header.
void ReadTsvRecords(LineReader& reader, std::span<const ColumnChoice> columns,
                    const RecordVisitor& visit);

}  // namespace pentad::data
