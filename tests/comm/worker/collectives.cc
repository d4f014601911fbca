#include "comm/worker/collectives.h"

#include <algorithm>
#include <cmath>
#include <thread>

#include "base/error.h"

namespace pentad::testing {
namespace {

using comm::Group;
using comm::Reduction;
using Floats = std::vector<float>;

template <typename Element>
Floats Fill(size_t count, const Element& element) {
  Floats values(count);
  for (size_t i = 0; i < count; ++i) values[i] = element(i);
  return values;
}

template <typename Element>
void Expect(const char* call, const Floats& values, const Element& element) {
  for (size_t i = 0; i < values.size(); ++i) {
    const float expected = element(i);
    if (values[i] == expected || (std::isnan(values[i]) && std::isnan(expected))) continue;
    throw Error("{}: element {} of {} is {}, not {}", call, i, values.size(), values[i], expected);
  }
}

Group::Bytes BytesOf(Floats& values) { return std::as_writable_bytes(std::span(values)); }

// What member `from` has for member `to`. All of these are exact in a float.
float Code(size_t from, size_t to, size_t position) {
  return static_cast<float>(100 * from + to + 4096 * (position % 4093));
}

// A sum of these comes out differently in another order.
float Term(size_t member, size_t position) {
  return 1.0F / static_cast<float>(1 + (member * 7 + position) % 1009) - 0.01F;
}

void CheckReductions(Group& group, size_t part) {
  const size_t size = group.size(), me = group.rank();
  const auto mine = [&](size_t i) { return Term(me, i); };
  const Floats sums = Fill(1009, [&](size_t i) {
    float total = 0;
    for (size_t member = 0; member < size; ++member) total += Term(member, i);
    return total;
  });
  const auto sum = [&](size_t i) { return sums[i % 1009]; };
  // The lengths do not divide evenly, and one is less than the number of members.
  for (const size_t count : {part, part * size + 1}) {
    Floats in = Fill(count, mine), out(count);
    group.AllReduce(Reduction::kSum, in, out);
    Expect("AllReduce", out, sum);
    Expect("AllReduce's input", in, mine);
    group.AllReduce(Reduction::kSum, in, in);
    Expect("AllReduce in place", in, sum);
  }
  Floats out(part);
  group.ReduceScatter(Reduction::kSum, Fill(part * size, mine), out);
  Expect("ReduceScatter", out, [&](size_t i) { return sum(me * part + i); });

  // Each member in turn has the largest, which at every third place is a NaN.
  const auto largest = [](size_t i) { return i % 3 == 2 ? NAN : static_cast<float>(i); };
  Floats in = Fill(part * size, [&](size_t i) { return i % size == me ? largest(i) : -1; });
  group.ReduceScatter(Reduction::kMax, in, out);
  Expect("ReduceScatter of maxima", out, [&](size_t i) { return largest(me * part + i); });
  group.AllReduce(Reduction::kMax, in, in);
  Expect("AllReduce of maxima", in, largest);
}

void CheckMoves(Group& group, size_t part) {
  const int size = group.size(), me = group.rank();
  const auto from = [](int member) { return [=](size_t i) { return Code(member, 0, i); }; };
  Floats mine = Fill(part, from(me)), all(part * size);
  group.AllGather(BytesOf(mine), BytesOf(all));
  Expect("AllGather", all, [&](size_t i) { return Code(i / part, 0, i % part); });

  Floats outgoing = Fill(part * size, [&](size_t i) { return Code(me, i / part, i % part); });
  const auto incoming = [&](size_t i) { return Code(i / part, me, i % part); };
  group.AllToAll(BytesOf(outgoing), BytesOf(all));
  Expect("AllToAll", all, incoming);
  group.AllToAll(BytesOf(outgoing), BytesOf(outgoing));
  Expect("AllToAll in place", outgoing, incoming);

  for (const int root : {0, size / 2, size - 1}) {
    Floats data = mine;
    group.Broadcast(root, BytesOf(data));
    Expect("Broadcast", data, from(root));
  }

  const int next = (me + 1) % size, previous = (me + size - 1) % size;
  Floats data = Fill(part, from(99));
  group.Exchange(next == 0 ? -1 : next, BytesOf(mine), me - 1, BytesOf(data));
  Expect("Exchange along a line", data, from(me == 0 ? 99 : previous));
  group.Exchange(next, BytesOf(mine), previous, BytesOf(mine));
  Expect("Exchange round a ring, in place", mine, from(previous));
}

void CheckGroup(Group& group, size_t most_floats) {
  for (const size_t part : {size_t{0}, size_t{1}, most_floats}) {
    CheckReductions(group, part);
    CheckMoves(group, part);
  }
  const auto texts = comm::GatherTexts(group, std::string(group.rank(), 'x'));
  for (int member = 0; member < group.size(); ++member) {
    if (texts[member] != std::string(member, 'x')) throw Error("GatherTexts: {} is wrong", member);
  }
}

// The members whose number is this one's modulo `stride`, from last to first.
std::unique_ptr<Group> CheckSubgroup(Group& group, int stride, size_t most_floats) {
  std::vector<int> members;
  for (int member = group.size() - 1; member >= 0; --member) {
    if (member % stride == group.rank() % stride) members.push_back(member);
  }
  std::unique_ptr<Group> subgroup = group.Subgroup(members);
  Floats mine = {static_cast<float>(group.rank())}, all(members.size());
  subgroup->AllGather(BytesOf(mine), BytesOf(all));
  Expect("Subgroup", all, [&](size_t i) { return static_cast<float>(members[i]); });
  CheckGroup(*subgroup, most_floats);
  return subgroup;
}

}  // namespace

void CheckCollectives(Group& group, size_t most_floats) {
  CheckGroup(group, most_floats);
  std::thread([&] { CheckMoves(group, 3); }).join();
  CheckSubgroup(*CheckSubgroup(group, 2, 700), 3, 5);
}

}  // namespace pentad::testing
