#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "support/files.h"

namespace pentad::testing {

// Four hosts and a login node, as network namespaces joined by a switch. They share the files.
// Whatever runs in them ends with this object, or with this process.
class Cluster {
 public:
  // As text, these sort in another order.
  static constexpr const char* kHosts[] = {"host1", "host2", "host10", "host11"};
  static constexpr const char* kLogin = "login";

  static bool IsPossible();

  Cluster();
  ~Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  // Arguments that make `pentad` run whatever follows them on that host.
  std::vector<std::string> On(const std::string& host) const;
  // Arguments that make `pentad` launch over the four hosts. Add "-n", N, "--" and a command.
  std::vector<std::string> Launch(const std::string& pentad,
                                  const std::string& from = kLogin) const;
  std::string remote_shell() const;

  void Cut(const std::string& host) const;
  void Mend(const std::string& host) const;
  // The ids of the processes on any host, a line each, after up to that long for them to end.
  std::string ProcessesLeft(double wait_seconds) const;

 private:
  std::string Script(const std::string& arguments) const;
  void Run(const std::string& arguments) const;

  TempDir dir_;
  std::FILE* lifeline_ = nullptr;
};

}  // namespace pentad::testing

#define PENTAD_SKIP_WITHOUT_CLUSTER()            \
  if (!::pentad::testing::Cluster::IsPossible()) \
  GTEST_SKIP() << "network namespaces need Linux, root and iproute2"
