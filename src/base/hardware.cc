#include "base/hardware.h"

#include <dlfcn.h>
#include <sys/utsname.h>

#include <fstream>

#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

namespace pentad {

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

}  // namespace pentad
