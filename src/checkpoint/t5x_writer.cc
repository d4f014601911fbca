#include <unistd.h>

#include <algorithm>
#include <set>
#include <string>

#include "base/error.h"
#include "base/files.h"
#include "base/system.h"
#include "base/thread_pool.h"
#include "checkpoint/msgpack_index.h"
#include "checkpoint/t5x_checkpoint.h"
#include "checkpoint/zarr.h"

namespace pentad::checkpoint {
namespace {

namespace fs = std::filesystem;

// What T5X aims for.
constexpr int64_t kT5xChunkBytes = int64_t{64} << 20;

// T5X reads a zarr array only into something that it partitions. It partitions neither Adafactor's
// factors nor the single numbers that stand for unused slots.
bool BelongsInT5xIndex(std::string_view path, const Tensor& tensor) {
  return tensor.size() <= 1 || (path.starts_with(kT5xParamStates) &&
                                (path.ends_with("/v_row") || path.ends_with("/v_col")));
}

// Every leaf has its value, and those that are to become zarr arrays have their names too.
T5xIndex PlanT5xIndex(const T5xCheckpoint& checkpoint) {
  if (checkpoint.step < 0 || checkpoint.step > INT32_MAX) {
    throw InputError("a T5X checkpoint cannot hold step {}", checkpoint.step);
  }
  T5xIndex index;
  index[std::string(kT5xStep)].value = Tensor::Scalar(static_cast<int32_t>(checkpoint.step));
  std::set<std::string> zarr_names;
  const auto add = [&](std::string_view prefix, const TensorMap& tensors) {
    for (const auto& [name, tensor] : tensors) {
      const std::string path = std::string(prefix) + name;
      T5xLeaf& leaf = index[path];
      leaf.value = tensor;
      if (BelongsInT5xIndex(path, tensor)) continue;
      leaf.zarr_name = path;
      std::ranges::replace(leaf.zarr_name, '/', '.');
      if (!zarr_names.insert(leaf.zarr_name).second) {
        throw InputError("two arrays would share the folder {}. Rename one.", leaf.zarr_name);
      }
    }
  };
  add(kT5xTarget, checkpoint.target);
  add(kT5xParamStates, checkpoint.param_states);
  return index;
}

void FillT5xFolder(const fs::path& folder, T5xIndex& index) {
  std::vector<T5xLeaf*> arrays;
  for (auto& [path, leaf] : index) {
    if (!leaf.zarr_name.empty()) arrays.push_back(&leaf);
  }
  MakeDirectories(folder);
  ThreadPool pool(std::min(AvailableCores(), kMostT5xThreads));
  pool.ParallelFor(std::ssize(arrays), [&](int64_t task, int) {
    T5xLeaf& leaf = *arrays[task];
    ZarrLayout layout;
    layout.type = &NumpyTypeOf(leaf.value->dtype());
    layout.shape = leaf.value->shape();
    layout.chunk = WriteZarr(folder / leaf.zarr_name, *leaf.value, kT5xChunkBytes);
    leaf.layout = std::move(layout);
    leaf.value.reset();
  });
  WriteFileAtomically(folder / kT5xIndexFile, PackMsgpackIndex(index));
}

}  // namespace

void WriteT5xCheckpoint(const fs::path& folder, const T5xCheckpoint& checkpoint) {
  T5xIndex index = PlanT5xIndex(checkpoint);
  std::error_code error;
  fs::path finished = fs::weakly_canonical(fs::absolute(folder, error), error);
  if (error || folder.empty()) {
    throw InputError("cannot write a checkpoint to '{}'. Name another folder.", folder.string());
  }
  if (!finished.has_filename()) finished = finished.parent_path();
  if (fs::exists(finished, error) &&
      !(fs::is_directory(finished, error) && fs::is_empty(finished, error))) {
    throw InputError("{} already exists. Remove it, or name another folder.", folder.string());
  }
  // T5X's own suffix, which it and T5xCheckpointsIn pass over.
  const fs::path partial = fs::path(finished) +=
      fmt::format(".tmp-{:.0f}{}", UnixSeconds(), getpid());
  try {
    FillT5xFolder(partial, index);
    RenameDurably(partial, finished);
  } catch (const Error&) {
    fs::remove_all(partial, error);
    throw;
  }
}

}  // namespace pentad::checkpoint
