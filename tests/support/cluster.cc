#include "support/cluster.h"

#include <fcntl.h>
#include <fmt/ranges.h>

#include <cstdlib>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"

namespace pentad::testing {

bool Cluster::IsPossible() {
  static const bool possible = std::system(
                                   "unshare --net --uts --mount sh -c 'ip link add type bridge "
                                   "&& ip link add type veth' >/dev/null 2>&1") == 0;
  return possible;
}

Cluster::Cluster() {
  // mpirun splits its remote shell's command at spaces, so quoting would not help.
  if (dir_.path().string().find_first_of(" \t\n:'\"$`\\;&|<>()*?") != std::string::npos) {
    throw Error("a cluster needs a TMPDIR with a plain name, not {}", dir_.path().string());
  }
  dir_.Write("cluster.sh", ReadFile(SourceFile("tests/support/cluster.sh")));
  lifeline_ = popen(Script(fmt::format("up {} {}", kLogin, fmt::join(kHosts, " "))).c_str(), "w");
  if (lifeline_ == nullptr) throw Error("cannot start the cluster");
  fcntl(fileno(lifeline_), F_SETFD, FD_CLOEXEC);
  while (!std::filesystem::exists(dir_.path() / "up")) {
    if (std::filesystem::exists(dir_.path() / "down")) {
      pclose(lifeline_);
      throw Error("cannot make the cluster's namespaces");
    }
    SleepSeconds(0.01);
  }
}

Cluster::~Cluster() { pclose(lifeline_); }

std::vector<std::string> Cluster::On(const std::string& host) const {
  return {"launch", "-n", "1", "--", "bash", dir_.path() / "cluster.sh", "run", host};
}

std::vector<std::string> Cluster::Launch(const std::string& pentad, const std::string& from) const {
  std::vector<std::string> words = On(from);
  words.insert(words.end(), {pentad, "launch", "--remote-shell", remote_shell(), "--hosts",
                             fmt::format("{}", fmt::join(kHosts, ","))});
  return words;
}

std::string Cluster::remote_shell() const { return Script("shell"); }

void Cluster::Cut(const std::string& host) const { Run(fmt::format("cut {} {}", kLogin, host)); }

void Cluster::Mend(const std::string& host) const { Run(fmt::format("mend {} {}", kLogin, host)); }

std::string Cluster::ProcessesLeft(double wait_seconds) const {
  const std::filesystem::path list = dir_.path() / "processes";
  for (const double deadline = MonotonicSeconds() + wait_seconds;; SleepSeconds(0.2)) {
    Run("processes >" + list.string());
    std::string left = ReadFile(list);
    if (left.empty() || MonotonicSeconds() > deadline) return left;
  }
}

std::string Cluster::Script(const std::string& arguments) const {
  return fmt::format("bash {} {}", (dir_.path() / "cluster.sh").string(), arguments);
}

void Cluster::Run(const std::string& arguments) const {
  if (std::system(Script(arguments).c_str()) != 0) throw Error("cluster.sh {} failed", arguments);
}

}  // namespace pentad::testing
