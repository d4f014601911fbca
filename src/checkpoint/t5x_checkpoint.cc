#include "checkpoint/t5x_checkpoint.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/system.h"
#include "base/thread_pool.h"
#include "checkpoint/msgpack_index.h"
#include "checkpoint/ocdbt.h"
#include "checkpoint/orbax.h"
#include "checkpoint/zarr.h"

namespace pentad::checkpoint {
namespace {

namespace fs = std::filesystem;

// Enough of a file to tell its format by; empty if there is no such file.
std::string FirstBytesOf(const fs::path& path) {
  if (!IsOrdinaryFile(path)) return "";
  std::string start(32, '\0');
  start.resize(File::Open(path).ReadSome(start.data(), start.size()));
  return start;
}

// Users name one by its folder, by its prefix model.ckpt-N, or by one of its files.
bool IsMeshTensorFlowCheckpoint(const fs::path& path) {
  for (const fs::path& pointer : {path, path / kT5xIndexFile}) {
    if (FirstBytesOf(pointer).starts_with("model_checkpoint_path")) return true;
  }
  if (IsOrdinaryFile(fs::path(path) += ".index")) return true;
  const std::string extension = path.extension().string();
  return (extension == ".index" || extension == ".meta" || extension.starts_with(".data-")) &&
         IsOrdinaryFile(fs::path(path).replace_extension(".index"));
}

// The file that lists the arrays, which lie beside it. Where Orbax wrote both kinds, the msgpack
// one is needed, because small arrays may be inside it.
std::optional<fs::path> FindT5xIndex(const fs::path& path) {
  if (BeginsLikeMsgpackIndex(FirstBytesOf(path))) return path;
  // Orbax gives each item a folder: T5X names the train state, and others leave it the default.
  for (const fs::path& folder : {path / "state", path / "default", path}) {
    if (BeginsLikeMsgpackIndex(FirstBytesOf(folder / kT5xIndexFile))) return folder / kT5xIndexFile;
    if (IsOrdinaryFile(folder / kOrbaxMetadataFile)) return folder / kOrbaxMetadataFile;
  }
  return std::nullopt;
}

ZarrStore OpenT5xStore(const fs::path& folder) {
  if (IsOrdinaryFile(folder / kOcdbtManifest)) return OpenOcdbtStore(folder);
  // Each process writes its own database, and the last step of a save merges their keys.
  if (IsOrdinaryFile(folder / "ocdbt.process_0" / kOcdbtManifest)) {
    throw InputError("{} is missing, so it was not saved or copied in full", kOcdbtManifest);
  }
  return OpenFolderStore(folder);
}

Tensor FetchT5xLeaf(const ZarrStore& store, std::string_view path, const T5xLeaf& leaf,
                    bool stores_every_chunk) {
  const std::optional<ZarrLayout> layout = FindZarrLayout(store, leaf.zarr_name);
  if (!layout && !leaf.layout) {
    throw InputError("{}/.zarray is missing; copy the whole folder, hidden files included",
                     leaf.zarr_name);
  }
  if (layout && leaf.layout && layout->shape != leaf.layout->shape) {
    throw InputError("the index says {}, but the array is {}",
                     Describe(leaf.layout->type->dtype, leaf.layout->shape),
                     Describe(layout->type->dtype, layout->shape));
  }
  ZarrArray array = ReadZarr(store, leaf.zarr_name, layout ? *layout : *leaf.layout);
  if (array.absent_chunk) {
    if (stores_every_chunk || !layout) {
      throw InputError("{} is missing; copy the whole folder again", *array.absent_chunk);
    }
    // Zeros are usual in an optimiser's state, but in a weight they suggest a broken copy.
    if (path.starts_with(kT5xTarget)) {
      LogWarning(
          "the chunk {} is missing, and is taken to be all {}. Was the checkpoint copied "
          "in full?",
          *array.absent_chunk, layout->fill.value_or(0));
    }
  }
  return std::move(array.tensor);
}

// Gives every leaf its value.
void FetchT5xLeaves(const ZarrStore& store, bool stores_every_chunk, T5xIndex& index) {
  std::vector<T5xIndex::value_type*> unread;
  for (auto& entry : index) {
    if (!entry.second.value) unread.push_back(&entry);
  }
  ThreadPool pool(std::min(AvailableCores(), kMostT5xThreads));
  pool.ParallelFor(std::ssize(unread), [&](int64_t task, int) {
    auto& [path, leaf] = *unread[task];
    try {
      leaf.value = FetchT5xLeaf(store, path, leaf, stores_every_chunk);
    } catch (const InputError& error) {
      throw InputError("{}: {}", path, error.what());
    }
  });
}

T5xIndex ReadT5xLeaves(const fs::path& index_file, bool with_optimizer) {
  const T5xLeafFilter wanted = [&](std::string_view path) {
    return path == kT5xStep || path.starts_with(kT5xTarget) ||
           (with_optimizer && path.starts_with(kT5xParamStates));
  };
  const fs::path folder = index_file.parent_path();
  OrbaxMetadata tree;
  if (index_file.filename() == kOrbaxMetadataFile) {
    tree = ParseOrbaxMetadata(ReadFile(index_file), wanted);
  } else {
    tree.index = ParseMsgpackIndex(ReadFile(index_file), wanted);
  }
  if (!tree.index.contains(std::string(kT5xStep))) {
    throw InputError("it has no {}, so it is not a train state that T5X saved", kT5xStep);
  }
  FetchT5xLeaves(OpenT5xStore(folder), tree.stores_every_chunk, tree.index);
  return std::move(tree.index);
}

T5xCheckpoint SortT5xLeaves(const T5xIndex& index) {
  T5xCheckpoint checkpoint;
  for (const auto& [path, leaf] : index) {
    const Tensor& tensor = *leaf.value;
    const bool is_real = IsFloat(tensor.dtype());
    if (path == kT5xStep) {
      if (is_real || tensor.size() != 1 || tensor.ToDoubles()[0] < 0) {
        throw InputError("{} is not a count of steps", path);
      }
      checkpoint.step = static_cast<int64_t>(tensor.ToDoubles()[0]);
    } else if (path.starts_with(kT5xTarget)) {
      if (!is_real) throw InputError("{} holds integers; save it as float32 or bfloat16", path);
      checkpoint.target[path.substr(kT5xTarget.size())] = tensor;
    } else {
      checkpoint.param_states[path.substr(kT5xParamStates.size())] = tensor;
    }
  }
  return checkpoint;
}

}  // namespace

bool IsT5xCheckpoint(const fs::path& path) {
  return FindT5xIndex(path) || IsMeshTensorFlowCheckpoint(path);
}

std::vector<std::pair<int64_t, fs::path>> T5xCheckpointsIn(const fs::path& model_dir) {
  constexpr std::string_view kPrefix = "checkpoint_";
  std::vector<std::pair<int64_t, fs::path>> found;
  std::error_code error;
  for (fs::directory_iterator entry(model_dir, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (!name.starts_with(kPrefix)) continue;
    int64_t step = -1;
    const char* const last = name.data() + name.size();
    // A folder that is being written has a suffix.
    if (std::from_chars(name.data() + kPrefix.size(), last, step).ptr != last || step < 0) continue;
    if (FindT5xIndex(*entry) && !IsUncommittedOrbaxFolder(*entry)) found.emplace_back(step, *entry);
  }
  if (error && error != std::errc::no_such_file_or_directory &&
      error != std::errc::not_a_directory) {
    throw InputError("cannot list the model directory {}: {}", model_dir.string(), error.message());
  }
  std::sort(found.begin(), found.end());
  return found;
}

T5xCheckpoint ReadT5xCheckpoint(const fs::path& path, bool with_optimizer) {
  const std::optional<fs::path> index_file = FindT5xIndex(path);
  if (!index_file && IsMeshTensorFlowCheckpoint(path)) {
    throw InputError(
        "{} is a Mesh TensorFlow checkpoint, which Pentad does not read. Use the same model's "
        "Hugging Face or T5X release, or convert it with T5X's scripts/convert_tf_checkpoint.py.",
        path.string());
  }
  if (!index_file) {
    std::error_code error;
    throw InputError(
        "{} {}. Give a folder checkpoint_<step> that holds the file `checkpoint` or the folder "
        "`state`.",
        path.string(), fs::exists(path, error) ? "is not a T5X checkpoint" : "does not exist");
  }
  try {
    if (IsUncommittedOrbaxFolder(path)) throw InputError("Orbax did not finish saving it");
    return SortT5xLeaves(ReadT5xLeaves(*index_file, with_optimizer));
  } catch (const InputError& error) {
    throw InputError("cannot read the T5X checkpoint {}: {}", path.string(), error.what());
  }
}

}  // namespace pentad::checkpoint
