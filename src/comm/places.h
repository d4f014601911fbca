#pragma once

#include <map>
#include <string>
#include <vector>

#include "comm/world.h"

namespace pentad::comm {

// {"b", "a", "b"} gives {0, 1, 0}.
template <typename Key>
std::vector<int> NumberByFirstAppearance(const std::vector<Key>& keys) {
  std::map<Key, int> known;
  std::vector<int> numbers;
  for (const Key& key : keys) numbers.push_back(known.emplace(key, known.size()).first->second);
  return numbers;
}

// The indices into `hosts`, by host and then by index.
std::vector<int> OrderByHost(const std::vector<int>& hosts);

// Both are by rank.
std::vector<Place> PlacesOf(const std::vector<int>& hosts, const std::vector<std::string>& names);

// "0-3, 7", from ascending numbers.
std::string DescribeNumbers(const std::vector<int>& numbers);

// "ranks 0-3, 7 on host2 and rank 9 on host10", from ascending ranks and every rank's host.
std::string DescribeRanks(const std::vector<int>& ranks, const std::vector<std::string>& hosts);

// How many cores are `mine` if each is split evenly between the `masks` that hold it. At least 1.
int ShareOfCores(const std::vector<int>& mine, const std::vector<std::vector<int>>& masks);

}  // namespace pentad::comm
