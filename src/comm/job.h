#pragma once

#include <functional>
#include <string>

// The life of a process that may be one of several.
namespace pentad::comm {

// The frame of `main` for any program that uses World(). It runs `body`, waits for the other ranks
// and returns the job's exit status. An exception on any rank is reported once and ends them all:
// with status 2 if it is an InputError, or else 1. Only the leader logs and has standard output.
int RunJob(const std::function<int()>& body);

// RunJob's ending, for a process whose `main` is not ours and is about to exit. A status other
// than 0 counts as a failure.
void FinishJobAtExit();

// Makes World() this process alone, whatever started it. Call it before World().
void StayAlone();

// Makes World() the processes that meet at HOST:PORT, where process 0 listens. It needs no MPI, and
// a process's rank is its index. All traffic passes through process 0, so that World() is fit only
// for small messages. Call it before World(); the same call again does nothing.
void JoinByCoordinator(const std::string& address, int process_count, int process_index);

}  // namespace pentad::comm
