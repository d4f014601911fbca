#pragma once

#include <optional>

// What a launcher, such as mpirun or srun, tells a process through its environment.
namespace pentad::comm {

struct Launched {
  int rank = 0;  // The launcher's own numbering, which agrees with World() only on who is 0.
  int size = 0;
  bool on_one_host = false;  // False if that is not known.
};

// Empty unless this process is one of several.
std::optional<Launched> LaunchedAsRank();

inline constexpr char kTimeoutVariable[] = "PENTAD_TIMEOUT";
inline constexpr double kDefaultTimeoutSeconds = 60;

// How long a rank may stay silent; 0 means for ever.
double TimeoutSeconds();
// How long the ranks may take to find each other.
double StartTimeoutSeconds();

// Open MPI's mpirun and its daemons wait many minutes for a host that is cut off. This leaves a
// small process behind, which ends the one on this host unless it soon ends by itself.
void EndLauncherSoon();

}  // namespace pentad::comm
