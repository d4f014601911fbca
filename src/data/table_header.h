#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "data/table.h"

namespace pentad::data {

// The index of the cell called `name`. An exact match beats one that ignores case and punctuation.
std::optional<size_t> FindColumn(const TableRow& header, std::string_view name);

// The index of the row near the top that has the most of `names`, or failing that of the first row
// with two filled cells.
std::optional<size_t> FindNamedHeader(std::span<const TableRow> rows,
                                      std::span<const std::string> names);

// The index of a row that is plainly a header for these two columns, with only titles above it.
std::optional<size_t> DetectHeader(std::span<const TableRow> rows, size_t source_column,
                                   size_t target_column);

}  // namespace pentad::data
