#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "pentad/settings.h"

namespace pentad {

// The frame of `main` for a program that `pentad launch` may start. It runs `body`, waits for the
// other processes and returns the job's exit status. An exception in one ends them all.
PENTAD_API int RunJob(const std::function<int()>& body);

// The same ending for a program whose `main` is not its own, such as an interpreter's. Call it
// once, as late as you can. With glibc, an exit status other than 0 ends all the processes.
PENTAD_API void FinishJobAtExit();

// This process's number from 0, and how many the job has.
PENTAD_API int ProcessIndex();
PENTAD_API int ProcessCount();

// Dense and row-major.
struct Array {
  std::string dtype;  // "float32", "int32" or "uint32".
  std::vector<int64_t> shape;
  std::vector<std::byte> bytes;
};

// The devices of all the processes of a job, numbered by host and then by local index.
//
// A collective takes one array for each of this process's devices, in order, and returns as many.
// Every process must make the same calls. Without `groups`, all the devices form one.
class PENTAD_API Pod {
 public:
  using Arrays = std::vector<Array>;
  using Groups = std::vector<std::vector<int>>;

  // The settings are those of `pentad pod-test`, such as "backend", "plugin" and "devices".
  explicit Pod(const Settings& settings = {});
  Pod(Pod&&) noexcept;
  Pod& operator=(Pod&&) noexcept;
  ~Pod();

  int device_count() const;
  std::vector<int> local_devices() const;

  // Piece j along `split_axis` goes to device j, which joins what it gets along `concat_axis`.
  Arrays AllToAll(const Arrays& x, int split_axis, int concat_axis, const Groups& groups = {});
  Arrays AllReduce(const Arrays& x, const Groups& groups = {});
  Arrays AllGather(const Arrays& x, int axis, const Groups& groups = {});
  Arrays ReduceScatter(const Arrays& x, int axis, const Groups& groups = {});
  // `root`, and the senders and receivers of `pairs`, are places in a group.
  Arrays Broadcast(const Arrays& x, int root, const Groups& groups = {});
  Arrays Permute(const Arrays& x, const std::vector<std::pair<int, int>>& pairs,
                 const Groups& groups = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pentad
