#pragma once

#include <algorithm>
#include <vector>

namespace pentad {

// Of at least one number.
inline double Median(std::vector<double> numbers) {
  std::ranges::sort(numbers);
  return (numbers[(numbers.size() - 1) / 2] + numbers[numbers.size() / 2]) / 2;
}

}  // namespace pentad
