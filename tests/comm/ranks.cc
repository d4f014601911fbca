#include "comm/ranks.h"

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iterator>
#include <sstream>

#include "base/process.h"
#include "base/system.h"

namespace pentad::testing {
namespace {

bool IsRunning(pid_t pid) {
  std::string status;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), status);
  return kill(pid, 0) == 0 && status.find(") Z") == std::string::npos;
}

}  // namespace

Words Launched(int ranks, const Words& scenario, const Words& flags) {
  return Words{"launch", "-n", std::to_string(ranks)} + flags + Words{"--", PENTAD_WORKER} +
         scenario;
}

Words Directly(const Words& command) { return Words{"launch", "-n", "1", "--"} + command; }

Words Mpirun() { return {"mpirun", "--allow-run-as-root", "--oversubscribe"}; }

std::vector<pid_t> RunningRanks(const TempDir& folder) {
  for (const double deadline = MonotonicSeconds() + 90; MonotonicSeconds() < deadline;) {
    std::ifstream file(folder.path() / "pids");
    if (file) return {std::istream_iterator<pid_t>(file), std::istream_iterator<pid_t>()};
    SleepSeconds(0.02);
  }
  throw Error("the ranks did not start");
}

bool AllEnd(const std::vector<pid_t>& pids, double wait_seconds) {
  for (const double deadline = MonotonicSeconds() + wait_seconds;; SleepSeconds(0.02)) {
    if (std::ranges::none_of(pids, IsRunning)) return true;
    if (MonotonicSeconds() > deadline) return false;
  }
}

Words ErrorsIn(const Finished& finished) {
  Words errors;
  std::istringstream lines(finished.err);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("error: ")) errors.push_back(line.substr(7));
  }
  return errors;
}

}  // namespace pentad::testing
