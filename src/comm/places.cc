#include "comm/places.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace pentad::comm {

std::vector<int> OrderByHost(const std::vector<int>& hosts) {
  std::vector<int> order(hosts.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return hosts[a] < hosts[b]; });
  return order;
}

std::vector<Place> PlacesOf(const std::vector<int>& hosts, const std::vector<std::string>& names) {
  std::map<int, int> seen;
  std::vector<Place> places;
  for (const int host : hosts) places.push_back({host, seen[host]++, names[places.size()]});
  return places;
}

std::string DescribeNumbers(const std::vector<int>& numbers) {
  std::vector<std::string> runs;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    runs.push_back(first == last ? fmt::format("{}", numbers[first])
                                 : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return fmt::format("{}", fmt::join(runs, ", "));
}

std::string DescribeRanks(const std::vector<int>& ranks, const std::vector<std::string>& hosts) {
  const std::vector<int> numbers = NumberByFirstAppearance(hosts);
  std::map<int, std::vector<int>> by_host;
  for (const int rank : ranks) by_host[numbers[rank]].push_back(rank);
  std::vector<std::string> parts;
  for (const auto& [host, there] : by_host) {
    parts.push_back(fmt::format("rank{} {} on {}", there.size() > 1 ? "s" : "",
                                DescribeNumbers(there), hosts[there[0]]));
  }
  return fmt::format("{}", fmt::join(parts, " and "));
}

int ShareOfCores(const std::vector<int>& mine, const std::vector<std::vector<int>>& masks) {
  std::map<int, int> users;
  for (const std::vector<int>& mask : masks) {
    for (const int core : mask) ++users[core];
  }
  double share = 1e-6;  // Three thirds must make a whole.
  for (const int core : mine) share += 1.0 / std::max(1, users[core]);
  return std::max(1, static_cast<int>(share));
}

}  // namespace pentad::comm
