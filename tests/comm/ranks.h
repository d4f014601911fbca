#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "cli/program.h"
#include "comm/control/socket.h"

namespace pentad::testing {

// Arguments for `pentad`: to launch the worker's scenario, and to become any other program.
Words Launched(int ranks, const Words& scenario, const Words& flags = {});
Words Directly(const Words& command);
// A plain mpirun, up to its flags.
Words Mpirun();

// The ranks' process ids, once the scenario `steps` is running in that folder.
std::vector<pid_t> RunningRanks(const TempDir& folder);
// Whether they have all ended, or do within that long.
bool AllEnd(const std::vector<pid_t>& pids, double wait_seconds = 2);

inline int FreePort() { return comm::Socket::Listen("127.0.0.1", 0).port(); }

// The lines that begin with "error: ".
Words ErrorsIn(const Finished& finished);

}  // namespace pentad::testing

#ifdef PENTAD_WITH_MPI
#define PENTAD_SKIP_WITHOUT_MPI() static_cast<void>(0)
#else
#define PENTAD_SKIP_WITHOUT_MPI() GTEST_SKIP() << "built without MPI"
#endif
