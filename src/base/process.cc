#include "base/process.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <numeric>
#include <sstream>
#include <thread>

#include "base/error.h"

#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif
#ifdef __linux__
#include <sys/prctl.h>
#include <sys/uio.h>
#endif

namespace pentad {

void AtExit(void (*handler)(int status)) {
  static void (*registered)(int);
  registered = handler;
#ifdef __GLIBC__
  on_exit([](int status, void*) { registered(status); }, nullptr);
#else
  std::atexit([] { registered(0); });
#endif
}

std::string HostName() {
  char name[256] = {};
  return gethostname(name, sizeof name - 1) == 0 ? name : "localhost";
}

std::filesystem::path ExecutablePath() {
#ifdef __APPLE__
  char path[4096];
  uint32_t size = sizeof path;
  if (_NSGetExecutablePath(path, &size) != 0) throw Error("the program's path is too long");
  return std::filesystem::canonical(path);
#else
  return std::filesystem::read_symlink("/proc/self/exe");
#endif
}

std::vector<int> AllowedCores() {
  std::vector<int> cores(std::max(1U, std::thread::hardware_concurrency()));
  std::iota(cores.begin(), cores.end(), 0);
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    cores.clear();
    for (int core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &allowed)) cores.push_back(core);
    }
  }
#endif
  return cores;
}

void SleepSeconds(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

void KillThisProcessIn([[maybe_unused]] double seconds) {
#ifdef __linux__
  static timer_t timer;
  static const bool has_timer = [] {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGKILL;
    return timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
  }();
  itimerspec when{};
  when.it_value.tv_sec = static_cast<time_t>(seconds);
  when.it_value.tv_nsec = static_cast<long>((seconds - when.it_value.tv_sec) * 1e9);
  if (has_timer) timer_settime(timer, 0, &when, nullptr);
#endif
}

void TerminateWithParent() {
#ifdef __linux__
  prctl(PR_SET_PDEATHSIG, SIGTERM);
#endif
}

bool MayReadProcessMemory() {
#ifdef __linux__
  char bytes[2] = {};
  const iovec to = {&bytes[0], 1}, from = {&bytes[1], 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
#else
  return false;
#endif
}

std::optional<pid_t> AncestorNamed(std::initializer_list<std::string_view> names) {
  for (pid_t pid = getppid(); pid > 0;) {
    // The line reads: pid (name) state parent ...
    std::ifstream file(fmt::format("/proc/{}/stat", pid));
    std::string line;
    if (!std::getline(file, line)) break;
    const size_t start = line.find('(') + 1, end = line.rfind(')');
    if (std::ranges::count(names, line.substr(start, end - start)) > 0) return pid;
    char state = 0;
    if (!(std::istringstream(line.substr(end + 1)) >> state >> pid)) break;
  }
  return std::nullopt;
}

}  // namespace pentad
