#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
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
  // With `marks`, its standard error passes through Poll, which takes them out.
  Child(const std::vector<std::string>& command, std::vector<std::string_view> marks);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  void Signal(int signal) const;
  bool HasWritten(std::string_view mark) const { return written_.contains(mark); }
  // Waits a moment. The result is the exit status, as a shell gives it, once there is one.
  std::optional<int> Poll();

 private:
  void Relay();
  void RelayErrors();

  pid_t pid_ = -1;
  std::vector<std::string_view> marks_;
  std::set<std::string_view> written_;
  int errors_ = -1;
  int typed_input_ = -1;  // Outside the terminal's session, mpirun will not read from it.
};

}  // namespace pentad::comm
