#include "comm/launch/child.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <sstream>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/process.h"
#include "base/signals.h"

namespace pentad::comm {
namespace {

constexpr int kPollMilliseconds = 10;

[[noreturn]] void ThrowCannotStart(const std::string& program) {
  throw Error("cannot start {}: {}", program, std::generic_category().message(errno));
}

}  // namespace

std::optional<std::filesystem::path> FindProgram(const std::string& name) {
  const auto is_program = [](const std::filesystem::path& path) {
    return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path);
  };
  if (name.find('/') != std::string::npos) {
    return is_program(name) ? std::optional(name) : std::nullopt;
  }
  const char* const path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/usr/bin:/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const std::filesystem::path candidate = std::filesystem::path(folder) / name;
    if (is_program(candidate)) return std::filesystem::absolute(candidate);
  }
  return std::nullopt;
}

void BecomeProgram(const std::vector<std::string>& command) {
  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  execvp(words[0], words.data());
  throw InputError("cannot run {} on {}: {}. Every host needs it at the same path.", command[0],
                   HostName(), std::generic_category().message(errno));
}

Child::Child(const std::vector<std::string>& command) {
  int ends[2] = {-1, -1};
  if (isatty(STDIN_FILENO) != 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) {
    ThrowCannotStart(command[0]);
  }
  pid_ = fork();
  if (pid_ < 0) ThrowCannotStart(command[0]);
  if (pid_ > 0) {
    if (ends[0] >= 0) close(ends[0]);
    typed_input_ = ends[1];
    return;
  }
  setsid();
  TerminateWithParent();
  if (ends[0] >= 0) {
    dup2(ends[0], STDIN_FILENO);
    for (const int end : ends) close(end);
  }
  try {
    BecomeProgram(command);
  } catch (const InputError& error) {
    LogInfo("error: {}", error.what());
  }
  _exit(2);
}

Child::~Child() {
  if (typed_input_ >= 0) close(typed_input_);
}

void Child::Signal(int signal) const { kill(pid_, signal); }

std::optional<int> Child::Poll() {
  RelayTerminal();
  int status = 0;
  const pid_t ended = waitpid(pid_, &status, WNOHANG);
  if (ended < 0) throw Error("cannot wait for the job: {}", std::generic_category().message(errno));
  if (ended == 0) return std::nullopt;
  return WIFSIGNALED(status) ? ExitStatusAfter(WTERMSIG(status)) : WEXITSTATUS(status);
}

void Child::RelayTerminal() {
  pollfd room = {typed_input_, POLLOUT, 0};
  // Reading the terminal from the background would stop this process.
  const bool may_read =
      typed_input_ >= 0 && tcgetpgrp(STDIN_FILENO) == getpgrp() && poll(&room, 1, 0) > 0;
  pollfd terminal = {may_read ? STDIN_FILENO : -1, POLLIN, 0};
  if (poll(&terminal, 1, kPollMilliseconds) <= 0) return;
  char line[4096];
  const ssize_t count = read(STDIN_FILENO, line, sizeof line);
  if (count <= 0 || send(typed_input_, line, count, MSG_NOSIGNAL) < 0) {
    close(std::exchange(typed_input_, -1));
  }
}

}  // namespace pentad::comm
