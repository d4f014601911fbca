#include "comm/group.h"

#include <algorithm>
#include <cstring>

namespace pentad::comm {
namespace {

class LoneGroup : public Group {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  void AllReduce(Reduction, std::span<const float> in, std::span<float> out) override {
    AllGather(std::as_bytes(in), std::as_writable_bytes(out));
  }
  void ReduceScatter(Reduction reduction, std::span<const float> in,
                     std::span<float> out) override {
    AllReduce(reduction, in, out);
  }
  void AllGather(ConstBytes in, Bytes out) override {
    if (in.data() != out.data()) std::ranges::copy(in, out.begin());
  }
  void AllToAll(ConstBytes in, Bytes out) override { AllGather(in, out); }
  void Broadcast(int, Bytes) override {}
  void Exchange(int, ConstBytes in, int from, Bytes out) override {
    if (from == 0) AllGather(in, out);
  }
  std::unique_ptr<Group> Subgroup(std::span<const int>) override {
    return std::make_unique<LoneGroup>();
  }
};

}  // namespace

Group& Alone() {
  static LoneGroup group;
  return group;
}

std::vector<std::vector<double>> GatherNumbers(Group& group, const std::vector<double>& numbers) {
  std::vector<double> all(numbers.size() * group.size());
  group.AllGather(std::as_bytes(std::span(numbers)), std::as_writable_bytes(std::span(all)));
  std::vector<std::vector<double>> by_member;
  for (int member = 0; member < group.size(); ++member) {
    const auto first = all.begin() + member * std::ssize(numbers);
    by_member.emplace_back(first, first + std::ssize(numbers));
  }
  return by_member;
}

std::vector<std::string> GatherTexts(Group& group, std::string_view text) {
  const auto sizes = GatherNumbers(group, {static_cast<double>(text.size())});
  const auto longest = static_cast<size_t>(std::ranges::max(sizes)[0]);
  std::string mine(text), all(longest * group.size(), '\0');
  mine.resize(longest);
  group.AllGather(std::as_bytes(std::span(mine)), std::as_writable_bytes(std::span(all)));
  std::vector<std::string> texts;
  for (const std::vector<double>& size : sizes) {
    texts.push_back(all.substr(texts.size() * longest, static_cast<size_t>(size[0])));
  }
  return texts;
}

void Barrier(Group& group) { GatherNumbers(group, {0}); }

}  // namespace pentad::comm
