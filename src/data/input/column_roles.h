#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "data/input/read_options.h"

// What tables and records share in finding the columns that the user did not name.
namespace pentad::data {

// Names that say which column is the source and which the target.
inline constexpr std::pair<const char*, const char*> kRoleNames[] = {
    {"source", "target"}, {"src", "tgt"}, {"input", "output"}, {"inputs", "targets"}};

// The index of `name`. An exact match beats one that ignores case and punctuation.
std::optional<size_t> FindColumn(std::span<const std::string> names, std::string_view name);

// Counts from 0. Nothing if the column is not given by number.
std::optional<size_t> NumberOf(const Column& column);

// Whether it is a usual name for a column that only numbers the rows.
bool IsIndexName(std::string_view name);

// The only name that is neither taken nor an index's, or failing that one that is usual for the
// role.
std::optional<size_t> RemainingColumn(std::span<const std::string> names,
                                      std::span<const size_t> taken, Column::Role role);

// "the source is 'a' and the target is 'b'", for the log.
std::string DescribeChoice(std::span<const Column> columns, std::span<const std::string> names);

// "'a', 'b'", shortened if it is long.
std::string ListOfNames(std::span<const std::string> names);

}  // namespace pentad::data
