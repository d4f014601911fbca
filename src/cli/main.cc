#include <new>

#include "base/error.h"
#include "base/log.h"
#include "base/signals.h"
#include "cli/commands.h"
#include "cli/output.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace pentad;
  HandleStopSignals();
  try {
    cli::Command root("pentad", "Pentad trains and runs text-to-text Transformers.");
    cli::AddCommands(root);
    const cli::Command::Action action = root.Parse({argv + 1, argv + argc});
    const int status = action ? action() : 0;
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
