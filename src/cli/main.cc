#include <new>

#include "base/error.h"
#include "base/log.h"
#include "base/signals.h"
#include "cli/command_line.h"
#include "cli/output.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace pentad;
  HandleStopSignals();
  try {
    cli::Flags flags;
    const cli::Command command = cli::ParseCommandLine({argv + 1, argv + argc}, flags);
    const int status = command != nullptr ? command(flags) : 0;
    cli::FlushOutput();
    return status;
  } catch (const InputError& error) {
    LogInfo("error: {}", error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    LogLine("error: out of memory. Use a smaller batch, length or model.");
  } catch (const std::exception& error) {
    LogInfo("error: {}", error.what());
  }
  return 1;
}
