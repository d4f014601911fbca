#include "runtime/sharing_out.h"

#include <cstring>
#include <future>

namespace pentad {
namespace {

// Records of an item, a count and that many numbers.
void AppendRecord(int64_t item, const Findings& findings, std::string& bytes) {
  Findings record = {static_cast<double>(item), static_cast<double>(findings.size())};
  record.insert(record.end(), findings.begin(), findings.end());
  bytes.append(reinterpret_cast<const char*>(record.data()), record.size() * sizeof(double));
}

void ReadRecords(const std::string& bytes, std::vector<Findings>& all) {
  Findings numbers(bytes.size() / sizeof(double));
  if (!bytes.empty()) std::memcpy(numbers.data(), bytes.data(), bytes.size());
  for (auto next = numbers.begin(); next != numbers.end();) {
    const auto end = next + 2 + static_cast<int64_t>(next[1]);
    all.at(static_cast<size_t>(next[0])).assign(next + 2, end);
    next = end;
  }
}

}  // namespace

std::vector<Findings> ShareOut(Backend& backend, int64_t count, const ReplicaWork& work) {
  const std::vector<Backend*> replicas = backend.Replicas();
  const MeshPlace place = backend.place();
  const auto run = [&](int index) {
    std::vector<int64_t> items;
    for (int64_t item = place.first_data_shard + index; item < count; item += place.mesh.data) {
      items.push_back(item);
    }
    std::string bytes;
    if (items.empty()) return bytes;
    const std::vector<Findings> found = work(*replicas[index], index, items);
    for (size_t i = 0; i < items.size(); ++i) AppendRecord(items[i], found.at(i), bytes);
    return bytes;
  };
  std::vector<std::future<std::string>> others;
  for (int index = 1; index < std::ssize(replicas); ++index) {
    others.push_back(std::async(std::launch::async, run, index));
  }
  std::string own = run(0);
  for (std::future<std::string>& other : others) own += other.get();

  std::vector<Findings> all(count);
  for (const std::string& bytes : comm::GatherTexts(backend.processes(), own)) {
    ReadRecords(bytes, all);
  }
  return all;
}

}  // namespace pentad
