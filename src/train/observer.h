#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace pentad::train {

// Called after each step, with its line of metrics.jsonl if it has one and otherwise with nothing.
// Returning false stops the run as Ctrl+C does: after one more step, and with a save.
using Observer = std::function<bool(int64_t step, const std::map<std::string, double>& logged)>;

}  // namespace pentad::train
