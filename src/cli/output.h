#pragma once

#include <string_view>

#include "jobs/json_line.h"

// Results, which go to standard output.
namespace pentad::cli {

void Print(std::string_view text);
void PrintLine(std::string_view line);
inline void PrintLine(const jobs::JsonLine& json) { PrintLine(json.ToString()); }

// Throws if anything printed so far could not be written, as on a full disk.
void FlushOutput();

}  // namespace pentad::cli
