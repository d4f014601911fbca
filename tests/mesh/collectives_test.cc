#include "runtime/collectives.h"

#include <numeric>

#include "base/process.h"
#include "graph/autodiff.h"
#include "graph/passes.h"
#include "graph/primitives.h"
#include "jobs/pod_test.h"
#include "mesh/four_devices.h"
#include "support/files.h"

namespace pentad::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::HasSubstr;

// The element at [i, j, k] of device d is the number with the digits dijk.
Tensor Digits(int device, const Shape& shape) {
  std::vector<float> elements;
  for (int64_t n = 0; n < ElementCount(shape); ++n) {
    const int64_t digits =
        device * 1000 + n / shape[2] / shape[1] * 100 + n / shape[2] % shape[1] * 10 + n % shape[2];
    elements.push_back(static_cast<float>(digits));
  }
  return Tensor::Of(shape, elements);
}

TEST(Collectives, KeepTheOrderOfTheirGroupsAlongAnyAxes) {
  const auto devices = FourDevices();
  Collectives collectives(*devices);
  const DeviceGroups groups = {{2, 0}, {3, 1}};
  Collectives::Arrays arrays;
  for (int i = 0; i < devices->local().count; ++i)
    arrays.push_back(Digits(devices->local().first + i, {2, 2, 2}));
  // `element` takes the group's two members, and this device's place in it.
  const auto expect =
      [&](const Collectives::Arrays& results, const Shape& shape,
          const std::function<std::vector<double>(double, double, double)>& elements) {
        for (int i = 0; i < devices->local().count; ++i) {
          const int device = devices->local().first + i;
          EXPECT_EQ(results[i].shape(), shape);
          EXPECT_THAT(
              results[i].ToDoubles(),
              ElementsAreArray(elements(2000 + device % 2 * 1000, device % 2 * 1000, device < 2)));
        }
      };
  expect(collectives.AllToAll(arrays, 1, -1, groups), {2, 1, 4},
         [](double a, double b, double place) {
           a += 10 * place, b += 10 * place;
           return std::vector{a, a + 1, b, b + 1, a + 100, a + 101, b + 100, b + 101};
         });
  expect(collectives.AllGather(arrays, 1, groups), {2, 4, 2}, [](double a, double b, double) {
    return std::vector{a,       a + 1,   a + 10,  a + 11,  b,       b + 1,   b + 10,  b + 11,
                       a + 100, a + 101, a + 110, a + 111, b + 100, b + 101, b + 110, b + 111};
  });
  expect(collectives.ReduceScatter(arrays, 2, groups), {2, 2, 1},
         [](double a, double b, double place) {
           const double sum = a + b + 2 * place;
           return std::vector{sum, sum + 20, sum + 200, sum + 220};
         });
  expect(collectives.Broadcast(arrays, 1, groups), {2, 2, 2}, [](double, double b, double) {
    return Digits(static_cast<int>(b / 1000), {2, 2, 2}).ToDoubles();
  });
  expect(collectives.Permute(arrays, {{0, 1}}, groups), {2, 2, 2},
         [](double a, double, double place) {
           return place == 1 ? Digits(static_cast<int>(a / 1000), {2, 2, 2}).ToDoubles()
                             : std::vector<double>(8);
         });
  EXPECT_THAT(MessageOf<Error>([&] { collectives.AllToAll(arrays, 0, 0); }),
              HasSubstr("size 2 among 4 devices"));
  EXPECT_THAT(MessageOf<Error>([&] {
                collectives.AllReduce(arrays, {{0, 1}, {1, 2}});
              }),
              HasSubstr("1 is out of place"));
}

class DelayedProgram : public DeviceProgram {
 public:
  DelayedProgram(std::unique_ptr<DeviceProgram> real, double seconds)
      : real_(std::move(real)), seconds_(seconds) {}

  Outputs Start(std::span<const TensorMap> inputs) override {
    SleepSeconds(seconds_);
    return real_->Start(inputs);
  }
  int64_t temporary_bytes() const override { return 0; }

 private:
  std::unique_ptr<DeviceProgram> real_;
  double seconds_;
};

// Lists each collective's devices in the order of their names as text, and may be late for it.
class PlantedDevices : public Devices {
 public:
  explicit PlantedDevices(std::vector<std::string> names) : names_(std::move(names)) {}

  const std::vector<DeviceId>& ids() const override { return real_->ids(); }
  DeviceRange local() const override { return real_->local(); }
  comm::Group& processes() const override { return real_->processes(); }
  bool compiles_slowly() const override { return real_->compiles_slowly(); }
  void SetVariable(int, const std::string&, Tensor) override { FAIL(); }
  void SetZeros(int, const std::string&, const TensorSpec&) override { FAIL(); }
  void LengthenVariable(int, const std::string&, int64_t) override { FAIL(); }
  Tensor GetVariable(int, const std::string&) const override { return {}; }

  std::unique_ptr<DeviceProgram> Compile(const Graph& graph, const CompileOptions& options,
                                         const DeviceRange& range) override {
    const auto sort = [&](const Node& node, const Values& inputs) {
      if (node.kind() != OpKind::kCollective) return Values();
      Collective collective = node.as<CollectiveOp>().collective;
      std::ranges::sort(collective.groups[0], {}, [&](int device) { return names_[device]; });
      return Values{Communicate(inputs[0], collective)};
    };
    return std::make_unique<DelayedProgram>(real_->Compile(*Rewrite(graph, {sort}), options, range),
                                            delay_seconds);
  }

  double delay_seconds = 0;

 private:
  std::shared_ptr<Devices> real_ = FourDevices();
  std::vector<std::string> names_;
};

TEST(PodTest, FailsWhenDevicesAreSortedAsText) {
  PlantedDevices harmless({"TPU:0", "TPU:1", "TPU:2", "TPU:3"}),
      harmful({"TPU:1", "TPU:2", "TPU:10", "TPU:11"});
  EXPECT_THAT(jobs::TestPod(harmless).faults, ::testing::IsEmpty());
  const jobs::PodReport report = jobs::TestPod(harmful);
  EXPECT_THAT(report.senders[0], ElementsAre(0, 2, 3, 1));
  EXPECT_THAT(report.faults, ::testing::Contains("all_to_all: on rank 0 (host 0), piece 1 came "
                                                 "from rank 2 and should have come from rank 1"));
}

TEST(PodTest, NamesTheRankThatTheOthersWaitFor) {
  PlantedDevices devices({"0", "1", "2", "3"});
  if (devices.processes().size() == 1) GTEST_SKIP() << "one process has no other to wait for";
  devices.delay_seconds = devices.local().first == 2 ? 0.1 : 0;
  const jobs::PodReport report = jobs::TestPod(devices);
  EXPECT_THAT(report.slow_ranks, ElementsAre(2));
  EXPECT_THAT(report.faults, ::testing::IsEmpty());
}

}  // namespace
}  // namespace pentad::testing
