#include "base/system.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include "base/labelled_number.h"
#include "base/process.h"

namespace pentad {
namespace {

#ifdef __linux__
double CgroupCoreQuota() {
  double cores = INFINITY;
  const auto limit = [&](std::istream& quota_file, std::istream& period_file) {
    double quota = 0, period = 0;
    if (quota_file >> quota && period_file >> period && quota > 0 && period > 0) {
      cores = std::min(cores, quota / period);
    }
  };
  std::ifstream v1_quota("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
  std::ifstream v1_period("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  limit(v1_quota, v1_period);

  // Under cgroup v2, any ancestor of our group may hold the tightest quota.
  std::ifstream membership("/proc/self/cgroup");
  for (std::string line; std::getline(membership, line);) {
    if (!line.starts_with("0::")) continue;
    std::filesystem::path group = "/sys/fs";
    for (const auto& part : std::filesystem::path("cgroup" + line.substr(3))) {
      std::ifstream v2((group /= part) / "cpu.max");
      limit(v2, v2);
    }
  }
  return cores;
}
#endif

template <typename Clock>
double SecondsOn() {
  return std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
}

}  // namespace

int AvailableCores() {
  double cores = std::thread::hardware_concurrency();
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
  cores = std::min(cores, std::ceil(CgroupCoreQuota()));
#endif
  return std::max(1, static_cast<int>(cores));
}

int64_t PeakMemoryBytes() {
#ifdef __linux__
  // getrusage would count the memory of a large parent that forked this process.
  if (const auto kib = LabelledNumber("/proc/self/status", "VmHWM:")) return *kib * 1024;
  constexpr int64_t kUsageUnit = 1024;
#else
  constexpr int64_t kUsageUnit = 1;
#endif
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * kUsageUnit;
}

int64_t ResidentMemoryBytes() {
  const std::optional<int64_t> kib = LabelledNumber("/proc/self/status", "VmRSS:");
  return kib ? *kib * 1024 : PeakMemoryBytes();
}

int TerminalColumns(std::FILE* stream) {
  if (isatty(fileno(stream)) == 0) {
    const char* const behind_launcher = std::getenv(kTerminalColumnsVariable);
    return stream == stderr && behind_launcher != nullptr ? std::atoi(behind_launcher) : 0;
  }
  winsize size{};
  return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

double MonotonicSeconds() { return SecondsOn<std::chrono::steady_clock>(); }

double UnixSeconds() { return SecondsOn<std::chrono::system_clock>(); }

}  // namespace pentad
