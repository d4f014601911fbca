#include "base/system.h"

#include <dlfcn.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "base/process.h"

namespace pentad {
namespace {

// The number after `label` at the start of a line, as in the files of /proc.
std::optional<int64_t> LabelledNumber(const std::filesystem::path& path, std::string_view label) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    int64_t number = 0;
    if (line.starts_with(label) && std::istringstream(line.substr(label.size())) >> number) {
      return number;
    }
  }
  return std::nullopt;
}

#ifdef __linux__
// Our group of a controller, and its ancestors, any of which may hold the tightest limit.
// `membership` is what precedes the group's path in /proc/self/cgroup.
std::vector<std::filesystem::path> OwnCgroups(std::string_view membership, const char* root) {
  std::vector<std::filesystem::path> groups;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const size_t found = line.find(membership);
    if (found == std::string::npos) continue;
    groups.emplace_back(root);
    for (const auto& part : std::filesystem::path(line.substr(found + membership.size())))
      groups.push_back(groups.back() / part);
  }
  return groups;
}

struct MemoryController {
  std::string_view membership;
  const char *root, *limit, *usage, *active_files, *inactive_files;
};

constexpr MemoryController kMemoryControllers[] = {
    {"0::/", "/sys/fs/cgroup", "memory.max", "memory.current", "active_file ", "inactive_file "},
    {":memory:/", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
     "total_active_file ", "total_inactive_file "},
};

int64_t RoomInCgroup(const MemoryController& controller, const std::filesystem::path& group) {
  const std::optional<int64_t> limit = LabelledNumber(group / controller.limit, "");
  if (!limit) return INT64_MAX;
  int64_t used = LabelledNumber(group / controller.usage, "").value_or(0);
  for (const char* cache : {controller.active_files, controller.inactive_files}) {
    used -= LabelledNumber(group / "memory.stat", cache).value_or(0);
  }
  return *limit - std::max<int64_t>(used, 0);
}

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

  for (const std::filesystem::path& group : OwnCgroups("0::/", "/sys/fs/cgroup")) {
    std::ifstream v2(group / "cpu.max");
    limit(v2, v2);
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
  auto cores = static_cast<double>(AllowedCores().size());
#ifdef __linux__
  cores = std::min(cores, std::ceil(CgroupCoreQuota()));
#endif
  return std::max(1, static_cast<int>(cores));
}

int64_t AvailableMemoryBytes() {
  // Where the system does not say what is free, half is a guess.
  int64_t room = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE) / 2;
  int64_t address_space = 0;
#ifdef __linux__
  if (const auto kib = LabelledNumber("/proc/meminfo", "MemAvailable:")) room = *kib * 1024;
  for (const MemoryController& controller : kMemoryControllers) {
    for (const std::filesystem::path& group : OwnCgroups(controller.membership, controller.root))
      room = std::min(room, RoomInCgroup(controller, group));
  }
  address_space = LabelledNumber("/proc/self/status", "VmSize:").value_or(0) * 1024;
#endif
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < INT64_MAX) {
    room = std::min(room, static_cast<int64_t>(limit.rlim_cur) - address_space);
  }
  return std::max<int64_t>(room, 0);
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

std::string ProcessorFeatures() {
  utsname system{};
  uname(&system);
  std::string text = system.machine;
#ifdef __APPLE__
  char brand[256] = {};
  size_t size = sizeof(brand) - 1;
  sysctlbyname("machdep.cpu.brand_string", brand, &size, nullptr, 0);
  text += brand;
#else
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line) && !line.empty();) {
    if (line.starts_with("flags") || line.starts_with("Features")) text += line;
  }
#endif
  return text;
}

std::string IdleGpuName() {
  // The driver's own library, whose functions return 0 for success.
  void* const library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return "";
  const auto call = [library]<typename... Arguments>(const char* name, Arguments... arguments) {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
    return function != nullptr && function(arguments...) == 0;
  };
  if (!call("nvmlInit_v2")) return "";
  constexpr unsigned kIdlePercent = 5;
  char name[96] = {};
  void* gpu = nullptr;
  for (unsigned index = 0; name[0] == '\0' && call("nvmlDeviceGetHandleByIndex_v2", index, &gpu);
       ++index) {
    unsigned percent_busy[2] = {};
    if (call("nvmlDeviceGetUtilizationRates", gpu, percent_busy) &&
        percent_busy[0] < kIdlePercent) {
      call("nvmlDeviceGetName", gpu, name, unsigned{sizeof(name)});
    }
  }
  call("nvmlShutdown");
  return name;
}

bool HasByteDotProduct() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx512vnni");
#elif defined(__ARM_FEATURE_DOTPROD)
  return true;
#elif defined(__aarch64__) && defined(__linux__)
  static const bool has_it = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  return has_it;
#else
  return false;
#endif
}

bool HasBf16DotProduct() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx512bf16");
#elif defined(__ARM_FEATURE_BF16)
  return true;
#elif defined(__aarch64__) && defined(__linux__)
  static const bool has_it = (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0;
  return has_it;
#else
  return false;
#endif
}

bool HasFastBf16DotProduct() {
#if defined(__x86_64__)
  constexpr unsigned kZen5Family = 0x1A;
  unsigned signature = 0, unused = 0;
  __get_cpuid(1, &signature, &unused, &unused, &unused);
  const unsigned family = (signature >> 8 & 0xF) + (signature >> 20 & 0xFF);
  return HasBf16DotProduct() && __builtin_cpu_is("amd") && family >= kZen5Family;
#else
  return false;
#endif
}

}  // namespace pentad
