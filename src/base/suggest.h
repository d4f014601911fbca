#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pentad {

// The candidate that `name` is most likely a misspelling of; empty if none is close.
std::string NearestName(std::string_view name, const std::vector<std::string>& candidates);

// " Did you mean 'x'?", ready to append to a message; empty if no candidate is close.
std::string DidYouMean(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace pentad
