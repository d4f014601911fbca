#include "mesh/four_devices.h"

#include <atomic>

#include "backends/cpu/cpu_backend.h"
#include "backends/xla/xla_devices.h"
#include "comm/world.h"
#include "runtime/devices.h"
#include "support/plugin.h"

namespace pentad::testing {
namespace {

std::atomic<int64_t> bytes_sent = 0;

class CountingGroup : public comm::Group {
 public:
  explicit CountingGroup(std::unique_ptr<Group> real) : real_(std::move(real)) {}

  int rank() const override { return real_->rank(); }
  int size() const override { return real_->size(); }
  void AllReduce(comm::Reduction how, std::span<const float> in, std::span<float> out) override {
    Count(2 * (in.size_bytes() - in.size_bytes() / size()));
    real_->AllReduce(how, in, out);
  }
  void ReduceScatter(comm::Reduction how, std::span<const float> in,
                     std::span<float> out) override {
    Count(in.size_bytes() - out.size_bytes());
    real_->ReduceScatter(how, in, out);
  }
  void AllGather(ConstBytes in, Bytes out) override {
    Count(out.size() - in.size());
    real_->AllGather(in, out);
  }
  void AllToAll(ConstBytes in, Bytes out) override {
    Count(in.size() - in.size() / size());
    real_->AllToAll(in, out);
  }
  void Broadcast(int root, Bytes data) override {
    if (rank() == root) Count(data.size());
    real_->Broadcast(root, data);
  }
  void Exchange(int to, ConstBytes in, int from, Bytes out) override {
    if (to != -1 && to != rank()) Count(in.size());
    real_->Exchange(to, in, from, out);
  }
  std::unique_ptr<Group> Subgroup(std::span<const int> members) override {
    return std::make_unique<CountingGroup>(real_->Subgroup(members));
  }

 private:
  void Count(size_t bytes) const { bytes_sent += size() > 1 ? static_cast<int64_t>(bytes) : 0; }

  std::unique_ptr<Group> real_;
};

}  // namespace

std::shared_ptr<Devices> FourDevices() {
  if (comm::World().size() == 1) return xla::XlaDevices::Open({{"cpu", CpuPlugin()}, 4});
  static CountingGroup ranks(comm::World().Subgroup(std::vector{0, 1, 2, 3}));
  return MakeProcessDevices(MakeCpuBackend(1, ranks), ranks, {{0, 0}, {0, 1}, {0, 2}, {0, 3}});
}

int64_t BytesSent() { return bytes_sent; }

}  // namespace pentad::testing

int main(int argc, char** argv) {
  using namespace pentad;
  ::testing::InitGoogleMock(&argc, argv);
  return comm::RunJob([] {
    if (comm::World().size() == 1 && pentad::testing::CpuPlugin().empty()) {
      fmt::print("[  SKIPPED ] XLA's CPU plugin is absent; ./run test installs it on Linux\n");
      return 0;
    }
    const double failed = RUN_ALL_TESTS();
    return static_cast<int>(std::ranges::max(comm::GatherNumbers(comm::World(), {failed}))[0]);
  });
}
