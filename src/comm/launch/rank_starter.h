#pragma once

#include <string>
#include <vector>

// mpirun takes words such as ":" and "--mca" for its own wherever they stand. So it is only told to
// run `pentad launch-rank`, which finds the real command in its environment and becomes it.
namespace pentad::comm {

inline constexpr char kRankStarterCommand[] = "launch-rank";

// Puts the command and the current directory in a PENTAD_ variable of this process.
void LeaveCommandForRanks(const std::vector<std::string>& command);

// Returns only if it fails, with an exit status.
int BecomeRank();

}  // namespace pentad::comm
