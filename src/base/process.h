#pragma once

#include <sys/types.h>

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// This process and its relatives.
namespace pentad {

// A launcher sets this to the width of the terminal that shows its ranks' standard error.
inline constexpr char kTerminalColumnsVariable[] = "PENTAD_STDERR_COLUMNS";

std::string HostName();
std::filesystem::path ExecutablePath();

// The numbers of the cores in this process's affinity mask.
std::vector<int> AllowedCores();

void SleepSeconds(double seconds);

// Runs `handler` when the process exits. It learns the status only with glibc, and else gets 0.
// Call it once.
void AtExit(void (*handler)(int status));

// The rest do nothing, and find nothing, outside Linux.

// Has the kernel kill this process after that long, even if it is stopped by then. Each call
// replaces the last, and 0 cancels it.
void KillThisProcessIn(double seconds);

// Asks for SIGTERM when the parent dies. Safe between fork and exec.
void TerminateWithParent();

// Whether the call that reads another process's memory is allowed. Many containers forbid it.
bool MayReadProcessMemory();

// The nearest ancestor whose program has one of these names.
std::optional<pid_t> AncestorNamed(std::initializer_list<std::string_view> names);

}  // namespace pentad
