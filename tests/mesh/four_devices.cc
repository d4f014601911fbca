#include "mesh/four_devices.h"

#include "backends/cpu/cpu_backend.h"
#include "backends/xla/xla_devices.h"
#include "comm/job.h"
#include "comm/world.h"
#include "runtime/process_devices.h"
#include "support/plugin.h"

namespace pentad::testing {

std::shared_ptr<Devices> FourDevices() {
  if (comm::World().size() == 1) return xla::XlaDevices::Open({{"cpu", CpuPlugin()}, 4});
  return MakeProcessDevices(MakeCpuBackend(1, comm::World()), comm::World(),
                            {{0, 0}, {0, 1}, {0, 2}, {0, 3}});
}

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
