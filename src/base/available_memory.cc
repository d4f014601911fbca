#include "base/available_memory.h"

#include "base/labelled_number.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

namespace pentad {
namespace {

#ifdef __linux__
struct MemoryController {
  std::string_view membership;  // What precedes the group's path in /proc/self/cgroup.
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

// Any ancestor of our group may hold the tightest limit.
int64_t RoomInCgroups() {
  int64_t room = INT64_MAX;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    for (const MemoryController& controller : kMemoryControllers) {
      const size_t found = line.find(controller.membership);
      if (found == std::string::npos) continue;
      std::filesystem::path group = controller.root;
      room = std::min(room, RoomInCgroup(controller, group));
      for (const auto& part :
           std::filesystem::path(line.substr(found + controller.membership.size()))) {
        room = std::min(room, RoomInCgroup(controller, group /= part));
      }
    }
  }
  return room;
}
#endif

}  // namespace

int64_t AvailableMemoryBytes() {
  // Where the system does not say what is free, half is a guess.
  int64_t room = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE) / 2;
  int64_t address_space = 0;
#ifdef __linux__
  if (const auto kib = LabelledNumber("/proc/meminfo", "MemAvailable:")) room = *kib * 1024;
  room = std::min(room, RoomInCgroups());
  address_space = LabelledNumber("/proc/self/status", "VmSize:").value_or(0) * 1024;
#endif
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < INT64_MAX) {
    room = std::min(room, static_cast<int64_t>(limit.rlim_cur) - address_space);
  }
  return std::max<int64_t>(room, 0);
}

}  // namespace pentad
