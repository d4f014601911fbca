#pragma once

#include <map>
#include <set>
#include <vector>

#include "backends/cpu/lower/builder.h"

namespace pentad::cpu {

// Lowers a graph's collectives. Sums over devices are put in buckets as soon as their operands
// exist, and a full bucket travels while the steps after it run: so gradients are summed behind
// the backward pass.
class CollectiveLowering {
 public:
  CollectiveLowering(Builder& builder, const std::vector<bool>& live);

  void Lower(int index);
  // Call it once a node's results have been written.
  void StartSumsOf(int node);
  // Call it before reading a port, which may be such a sum.
  void Await(Port port);
  void AwaitAll();

 private:
  // A bucket on its way, and the buffers that it uses meanwhile.
  struct Flight {
    std::vector<int> nodes;
    std::vector<Access> results, others;
  };

  void AddToBucket(int index);
  Flight Send(const std::vector<int>& nodes, bool in_background);
  void Land(const Flight& flight);

  Builder& builder_;
  std::set<int> waiting_;         // Sums that are in no bucket yet.
  std::multimap<int, int> sums_;  // By the node of their operand.
  std::vector<int> bucket_;
  int64_t bucket_size_ = 0;
  Flight flight_;
};

}  // namespace pentad::cpu
