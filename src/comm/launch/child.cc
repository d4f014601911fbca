#include "comm/launch/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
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

// Until it starts its program, a child would otherwise swallow SIGTERM as its parent does.
pid_t ForkWithDefaultSignals() {
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  const pid_t pid = fork();
  if (pid == 0) {
    for (const int signal : {SIGTERM, SIGPIPE}) std::signal(signal, SIG_DFL);
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return pid;
}

void CloseIfOpen(std::initializer_list<int> descriptors) {
  for (const int descriptor : descriptors) {
    if (descriptor >= 0) close(descriptor);
  }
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

Child::Child(const std::vector<std::string>& command, std::vector<std::string_view> marks)
    : marks_(std::move(marks)) {
  int input[2] = {-1, -1}, errors[2] = {-1, -1};
  if ((isatty(STDIN_FILENO) != 0 && pipe(input) != 0) || (!marks_.empty() && pipe(errors) != 0) ||
      (pid_ = ForkWithDefaultSignals()) < 0) {
    throw Error("cannot start {}: {}", command[0], std::generic_category().message(errno));
  }
  if (pid_ > 0) {
    CloseIfOpen({input[0], errors[1]});
    typed_input_ = input[1];
    errors_ = errors[0];
    fcntl(errors_, F_SETFL, O_NONBLOCK);
    return;
  }
  setsid();
  TerminateWithParent();
  if (input[0] >= 0) dup2(input[0], STDIN_FILENO);
  if (errors[1] >= 0) dup2(errors[1], STDERR_FILENO);
  CloseIfOpen({input[0], input[1], errors[0], errors[1]});
  try {
    BecomeProgram(command);
  } catch (const InputError& error) {
    LogInfo("error: {}", error.what());
  }
  _exit(2);
}

Child::~Child() { CloseIfOpen({typed_input_, errors_}); }

void Child::Signal(int signal) const { kill(pid_, signal); }

std::optional<int> Child::Poll() {
  Relay();
  int status = 0;
  const pid_t ended = waitpid(pid_, &status, WNOHANG);
  if (ended < 0) throw Error("cannot wait for the job: {}", std::generic_category().message(errno));
  if (ended == 0) return std::nullopt;
  RelayErrors();
  return WIFSIGNALED(status) ? ExitStatusAfter(WTERMSIG(status)) : WEXITSTATUS(status);
}

void Child::Relay() {
  pollfd room = {typed_input_, POLLOUT, 0};
  // Reading the terminal from the background would stop this process.
  const bool may_read =
      typed_input_ >= 0 && tcgetpgrp(STDIN_FILENO) == getpgrp() && poll(&room, 1, 0) > 0;
  pollfd events[] = {{may_read ? STDIN_FILENO : -1, POLLIN, 0}, {errors_, POLLIN, 0}};
  if (poll(events, 2, kPollMilliseconds) <= 0) return;
  if (events[1].revents != 0) RelayErrors();
  if (events[0].revents == 0) return;
  char line[PIPE_BUF];
  const ssize_t count = read(STDIN_FILENO, line, sizeof line);
  if (count <= 0 || write(typed_input_, line, count) < 0) close(std::exchange(typed_input_, -1));
}

void Child::RelayErrors() {
  // All that a pipe holds, so that a mark is not read in halves.
  std::string text(1 << 16, '\0');
  const ssize_t count = read(errors_, text.data(), text.size());
  if (count == 0) close(std::exchange(errors_, -1));
  if (count <= 0) return;
  text.resize(count);
  for (const std::string_view mark : marks_) {
    for (size_t at = 0; (at = text.find(mark, at)) != std::string::npos;) {
      text.erase(at, mark.size());
      written_.insert(mark);
    }
  }
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace pentad::comm
