#include "backends/cpu/communicator.h"

#include <algorithm>

#include "base/error.h"

namespace pentad::cpu {
namespace {

// Below this many elements a sum's time is mostly latency, so several share one message.
constexpr int64_t kSmallReduction = 1 << 15;

// Turns [outer, inner, run] into [inner, outer, run].
void SwapLeadingAxes(const float* from, int64_t outer, int64_t inner, int64_t size, float* to) {
  const int64_t run = size / (outer * inner);
  for (int64_t i = 0; i < inner; ++i) {
    for (int64_t o = 0; o < outer; ++o) to = std::copy_n(from + (o * inner + i) * run, run, to);
  }
}

void Permute(const Collective& collective, comm::Group& group, std::span<const float> in,
             std::span<float> out) {
  int to = -1, from = -1;
  for (const auto& [sender, receiver] : collective.pairs) {
    if (sender == group.rank()) to = receiver;
    if (receiver == group.rank()) from = sender;
  }
  group.Exchange(to, std::as_bytes(in), from, std::as_writable_bytes(out));
  if (from < 0) std::ranges::fill(out, 0.0F);
}

void Exchange(const Collective& collective, comm::Group& group, std::span<const float> in,
              std::span<float> out) {
  switch (collective.kind) {
    case Collective::kAllReduce:
      return group.AllReduce(comm::Reduction::kSum, in, out);
    case Collective::kAllMaximum:
      return group.AllReduce(comm::Reduction::kMax, in, out);
    case Collective::kReduceScatter:
      return group.ReduceScatter(comm::Reduction::kSum, in, out);
    case Collective::kAllGather:
      return group.AllGather(std::as_bytes(in), std::as_writable_bytes(out));
    case Collective::kAllToAll:
      return group.AllToAll(std::as_bytes(in), std::as_writable_bytes(out));
    case Collective::kBroadcast:
      if (in.data() != out.data()) std::ranges::copy(in, out.begin());
      return group.Broadcast(collective.root, std::as_writable_bytes(out));
    default:
      return Permute(collective, group, in, out);
  }
}

}  // namespace

void Communicator::Run(const std::vector<Transfer>& transfers) {
  Wait();
  RunNow(transfers);
}

void Communicator::Start(std::vector<Transfer> transfers) {
  Wait();
  under_way_ = std::async(std::launch::async,
                          [this, transfers = std::move(transfers)] { RunNow(transfers); });
}

void Communicator::Wait() {
  if (under_way_.valid()) under_way_.get();
}

void Communicator::RunNow(const std::vector<Transfer>& transfers) {
  std::map<DeviceGroups, std::vector<const Transfer*>> small;
  for (const Transfer& transfer : transfers) {
    if (transfers.size() > 1 && transfer.collective->kind == Collective::kAllReduce &&
        transfer.in_size < kSmallReduction) {
      small[transfer.collective->groups].push_back(&transfer);
    } else {
      RunOne(transfer);
    }
  }
  for (const auto& [groups, together] : small) ReduceTogether(together);
}

void Communicator::RunOne(const Transfer& transfer) {
  const Collective& collective = *transfer.collective;
  comm::Group& group = GroupAmong(collective.groups);
  const float* in = transfer.in;
  if (collective.kind == Collective::kOwnPart) {
    const int64_t run = transfer.out_size / transfer.before_split;
    for (int64_t i = 0; i < transfer.before_split; ++i) {
      std::copy_n(in + (i * group.size() + group.rank()) * run, run, transfer.out + i * run);
    }
    return;
  }
  // A message holds each member's piece in one run.
  if (transfer.before_split > 1) {
    SwapLeadingAxes(in, transfer.before_split, group.size(), transfer.in_size, transfer.scratch);
    in = transfer.scratch;
  }
  float* const out = transfer.before_concat == 1 ? transfer.out
                     : in == transfer.scratch    ? transfer.scratch + transfer.in_size
                                                 : transfer.scratch;
  Exchange(collective, group, {in, static_cast<size_t>(transfer.in_size)},
           {out, static_cast<size_t>(transfer.out_size)});
  if (out != transfer.out) {
    SwapLeadingAxes(out, group.size(), transfer.before_concat, transfer.out_size, transfer.out);
  }
}

void Communicator::ReduceTogether(const std::vector<const Transfer*>& transfers) {
  staging_.clear();
  for (const Transfer* transfer : transfers) {
    staging_.insert(staging_.end(), transfer->in, transfer->in + transfer->in_size);
  }
  GroupAmong(transfers[0]->collective->groups).AllReduce(comm::Reduction::kSum, staging_, staging_);
  const float* sums = staging_.data();
  for (const Transfer* transfer : transfers) {
    std::copy_n(sums, transfer->out_size, transfer->out);
    sums += transfer->out_size;
  }
}

comm::Group& Communicator::GroupAmong(const DeviceGroups& groups) {
  std::unique_ptr<comm::Group>& own = groups_[groups];
  if (own) return *own;
  for (const std::vector<int>& members : groups) {
    if (std::ranges::max(members) >= processes_.size()) {
      throw Error("a collective names device {}, but the job has only {}",
                  std::ranges::max(members), processes_.size());
    }
    if (std::ranges::count(members, processes_.rank()) > 0) own = processes_.Subgroup(members);
  }
  if (!own) throw Error("a collective's groups leave out device {}", processes_.rank());
  return *own;
}

}  // namespace pentad::cpu
