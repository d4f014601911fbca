#include "comm/transport.h"

#include "base/error.h"

#ifdef PENTAD_WITH_MPI

#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/parsing.h"
#include "base/process.h"
#include "base/system.h"
#include "comm/places.h"

#ifdef PENTAD_FINDS_LEAKS
// Open MPI leaks in modules that it has unloaded, which no suppression can name.
extern "C" int __lsan_is_turned_off() { return dlsym(RTLD_DEFAULT, "MPI_Init") != nullptr ? 1 : 0; }
#endif

namespace pentad::comm {
namespace {

// MPI is loaded when a job first needs it. So one process starts without it, and a package need not
// carry a library that only works with the machine's own mpirun.
void* OpenMpi() {
  const std::filesystem::path built_with = PENTAD_MPI_LIBRARY;
  const char* const folders = std::getenv("LD_LIBRARY_PATH");
  std::vector<std::filesystem::path> names;
  for (const std::string_view folder : SplitAt(':', folders != nullptr ? folders : "")) {
    if (!folder.empty()) names.push_back(folder / built_with.filename());
  }
  names.insert(names.end(), {built_with, built_with.filename()});
  for (const std::filesystem::path& name : names) {
    // MPI's own plugins look for its symbols.
    if (void* const library = dlopen(name.c_str(), RTLD_NOW | RTLD_GLOBAL)) return library;
  }
  throw InputError(
      "several ranks need Open MPI, which did not load: {}. "
      "Install openmpi-bin (Debian) or open-mpi (Homebrew).",
      dlerror());
}

void* MpiSymbol(const char* name) {
  static void* const library = OpenMpi();
  void* const symbol = dlsym(library, name);
  if (symbol == nullptr)
    throw InputError("this MPI lacks {}, so it is not the one that Pentad was built with", name);
  return symbol;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define PENTAD_MPI_SYMBOL(Type, name)                                   \
  ([] {                                                                 \
    static const auto symbol = reinterpret_cast<Type>(MpiSymbol(name)); \
    return symbol;                                                      \
  }())
#define PENTAD_MPI(function) PENTAD_MPI_SYMBOL(decltype(&function), #function)
// NOLINTEND(bugprone-macro-parentheses)

// In Open MPI, constants such as MPI_COMM_WORLD are the addresses of the library's variables.
#ifdef OMPI_PREDEFINED_GLOBAL
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(Type, variable) PENTAD_MPI_SYMBOL(Type, #variable)
#endif

// MPI's own waits spin. This one sleeps for a part of the time it has already waited, which costs
// a long wait little delay and leaves the core to whoever is late.
constexpr double kSpinSeconds = 200e-6;
constexpr double kSleepFraction = 1.0 / 16;
constexpr double kLongestSleepSeconds = 0.005;

void CheckMpi(int code) {
  if (code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  PENTAD_MPI(MPI_Error_string)(code, text, &length);
  throw Error("MPI failed: {}", text);
}

class MpiTransport : public Transport {
 public:
  MpiTransport(std::vector<int> mpi_ranks, bool ends_mpi)
      : mpi_ranks_(std::move(mpi_ranks)), ends_mpi_(ends_mpi) {
    // Our messages must not meet those of a program that uses MPI itself.
    CheckMpi(PENTAD_MPI(MPI_Comm_dup)(MPI_COMM_WORLD, &ranks_));
    PENTAD_MPI(MPI_Comm_set_errhandler)(ranks_, MPI_ERRORS_RETURN);
  }
  ~MpiTransport() override {
    if (ends_mpi_) PENTAD_MPI(MPI_Finalize)();
  }
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;

  void Transfer(std::span<const Send> sends, std::span<const Receive> receives) override {
    requests_.clear();
    for (const Receive& receive : receives) {
      CheckMpi(PENTAD_MPI(MPI_Irecv)(receive.bytes.data(), static_cast<int>(receive.bytes.size()),
                                     MPI_BYTE, mpi_ranks_[receive.from], 0, ranks_,
                                     &requests_.emplace_back()));
    }
    for (const Send& send : sends) {
      CheckMpi(PENTAD_MPI(MPI_Isend)(send.bytes.data(), static_cast<int>(send.bytes.size()),
                                     MPI_BYTE, mpi_ranks_[send.to], 0, ranks_,
                                     &requests_.emplace_back()));
    }
    const int code = WaitForRequests();
    if (code != MPI_ERR_IN_STATUS) CheckMpi(code);
    for (size_t i = 0; i < receives.size(); ++i) {
      if (code != MPI_SUCCESS) {
        if (statuses_[i].MPI_ERROR == MPI_ERR_TRUNCATE) ThrowOutOfStep(receives[i]);
        continue;
      }
      int count = 0;
      PENTAD_MPI(MPI_Get_count)(&statuses_[i], MPI_BYTE, &count);
      if (count != std::ssize(receives[i].bytes)) ThrowOutOfStep(receives[i]);
    }
    if (code == MPI_SUCCESS) return;
    for (const MPI_Status& status : statuses_) {
      if (status.MPI_ERROR != MPI_ERR_PENDING) CheckMpi(status.MPI_ERROR);
    }
    CheckMpi(code);
  }

 private:
  int WaitForRequests() {
    statuses_.resize(requests_.size());
    const double start = MonotonicSeconds();
    for (double awake_since = start, spin = kSpinSeconds;;) {
      int done = 0;
      const int code = PENTAD_MPI(MPI_Testall)(static_cast<int>(requests_.size()), requests_.data(),
                                               &done, statuses_.data());
      if (done != 0 || code != MPI_SUCCESS) return code;
      const double now = MonotonicSeconds();
      if (now - awake_since < spin) continue;
      SleepSeconds(std::min((now - start) * kSleepFraction, kLongestSleepSeconds));
      // One test moves a transfer on by only one step, so each waking makes a few.
      awake_since = MonotonicSeconds();
      spin = kSpinSeconds * kSleepFraction;
    }
  }

  std::vector<int> mpi_ranks_;
  bool ends_mpi_;
  MPI_Comm ranks_ = MPI_COMM_NULL;
  std::vector<MPI_Request> requests_;
  std::vector<MPI_Status> statuses_;
};

// The user's own settings in the environment win.
void ChooseMpiDefaults(const Launched& launched) {
  // Copying straight from the other process halves the time of a 32 MB all-reduce (13 ms against
  // 26 in all_reduce_benchmark), but Open MPI does not notice when a container forbids it.
  if (!MayReadProcessMemory()) setenv("OMPI_MCA_btl_vader_single_copy_mechanism", "none", 0);
  if (launched.on_one_host) {
    // Probing for networks is most of the time that MPI takes to start.
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self,vader", 0);
  }
}

// A library cannot start under the mpirun of a later Open MPI, and its own error does not say why.
void RequireLibraryOfLauncher() {
  const char* const launcher = std::getenv("OMPI_VERSION");
  char text[MPI_MAX_LIBRARY_VERSION_STRING] = {};
  int length = 0;
  PENTAD_MPI(MPI_Get_library_version)(text, &length);
  const std::string_view library(text, std::strcspn(text, ","));
  if (launcher == nullptr || library.starts_with(fmt::format("Open MPI v{}.", std::atoi(launcher))))
    return;
  throw InputError(
      "mpirun is from Open MPI {}, but the library that loaded is {}. "
      "Put the folder of that mpirun's libmpi in LD_LIBRARY_PATH, or the other mpirun first on the PATH.",
      launcher, library);
}

// For each process, the lowest rank on its host. Names cannot tell: two hosts may share one.
std::vector<int> FirstRanksOfHosts(int rank, int size) {
  MPI_Comm host = MPI_COMM_NULL;
  CheckMpi(PENTAD_MPI(MPI_Comm_split_type)(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank,
                                           MPI_INFO_NULL, &host));
  int first = rank;
  CheckMpi(PENTAD_MPI(MPI_Bcast)(&first, 1, MPI_INT, 0, host));
  CheckMpi(PENTAD_MPI(MPI_Comm_free)(&host));
  std::vector<int> firsts(size);
  CheckMpi(
      PENTAD_MPI(MPI_Allgather)(&first, 1, MPI_INT, firsts.data(), 1, MPI_INT, MPI_COMM_WORLD));
  return firsts;
}

}  // namespace

MpiJob StartMpi(const Launched& launched) {
  ChooseMpiDefaults(launched);
  int was_started = 0, threading = 0, rank = 0, size = 0;
  // Another library may have started it, as mpi4py does. That one then ends it too.
  PENTAD_MPI(MPI_Initialized)(&was_started);
  if (was_started != 0) {
    CheckMpi(PENTAD_MPI(MPI_Query_thread)(&threading));
  } else {
    RequireLibraryOfLauncher();
    CheckMpi(PENTAD_MPI(MPI_Init_thread)(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading));
    PENTAD_MPI(MPI_Comm_set_errhandler)(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  }
  PENTAD_MPI(MPI_Comm_rank)(MPI_COMM_WORLD, &rank);
  PENTAD_MPI(MPI_Comm_size)(MPI_COMM_WORLD, &size);
  if (threading < MPI_THREAD_SERIALIZED)
    throw Error("this MPI was built or started without threads");
  if (size != launched.size) {
    if (was_started == 0) PENTAD_MPI(MPI_Finalize)();
    throw InputError(
        "the launcher started {} ranks, but MPI sees {}. "
        "Use 'pentad launch', the mpirun of the MPI that Pentad was built with, or 'srun --mpi=pmix'.",
        launched.size, size);
  }
  const std::vector<int> hosts = NumberByFirstAppearance(FirstRanksOfHosts(rank, size));
  const std::vector<int> order = OrderByHost(hosts);
  MpiJob job;
  job.transport = std::make_unique<MpiTransport>(order, was_started == 0);
  job.rank = static_cast<int>(std::ranges::find(order, rank) - order.begin());
  for (const int mpi_rank : order) job.hosts.push_back(hosts[mpi_rank]);
  return job;
}

}  // namespace pentad::comm

#else

namespace pentad::comm {

MpiJob StartMpi(const Launched& launched) {
  throw InputError(
      "Pentad was started as {} ranks, but was built without MPI. "
      "Run one process, or build with -DPENTAD_WITH_MPI=ON.",
      launched.size);
}

}  // namespace pentad::comm

#endif
