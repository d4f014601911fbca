#pragma once

namespace pentad {

// While one lives, the first Ctrl+C, SIGTERM or hang-up only asks the job to stop, so that it can
// save. A second Ctrl+C ends the process at once.
class GracefulStop {
 public:
  GracefulStop();
  ~GracefulStop();
  GracefulStop(const GracefulStop&) = delete;
  GracefulStop& operator=(const GracefulStop&) = delete;

  // The signal that asked; 0 if none has.
  int signal() const;
};

// Makes those signals end the process with ExitStatusAfter, unless a GracefulStop lives.
void HandleStopSignals();

constexpr int ExitStatusAfter(int signal) { return 128 + signal; }

}  // namespace pentad
