#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace pentad::comm {

// The program that a shell would run for this word.
std::optional<std::filesystem::path> FindProgram(const std::string& name);

// Replaces this process. Throws if it cannot.
[[noreturn]] void BecomeProgram(const std::vector<std::string>& command);

// A process in a session of its own, so that the terminal's signals reach only its parent, who
// decides what to pass on. It has the parent's standard streams.
class Child {
 public:
  explicit Child(const std::vector<std::string>& command);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  void Signal(int signal) const;
  // Waits a moment. The result is the exit status, as a shell gives it, once there is one.
  std::optional<int> Poll();

 private:
  void RelayTerminal();

  pid_t pid_ = -1;
  int typed_input_ = -1;  // Outside the terminal's session, mpirun will not read from it.
};

}  // namespace pentad::comm
