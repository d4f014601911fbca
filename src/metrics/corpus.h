#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pentad::metrics {

// UTF-8 sentences. A set of references has one line for each hypothesis.
using Lines = std::vector<std::string>;

// Throws InputError unless there are references and each set is as long as `hypotheses`.
void CheckAligned(const Lines& hypotheses, const std::vector<Lines>& references);

// sacrebleu's record of how a score was computed, around the metric's own `settings`.
std::string Signature(size_t num_references, std::string_view settings);

}  // namespace pentad::metrics
