#include "backends/xla/executables.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>
#include <sstream>

#include "base/arithmetic.h"
#include "base/log.h"
#include "base/random.h"
#include "base/system.h"

namespace pentad::xla {
namespace {

// A parcel's first byte says what the rest is.
enum ParcelKind : char { kProgram = 'p', kInputError = 'i', kOtherError = 'e' };

// The count is the process's, as the store is: it may open devices several times.
std::string NextParcel(const DeviceRange& range) {
  static std::mutex mutex;
  static std::map<std::pair<int, int>, int> counts;
  const std::lock_guard lock(mutex);
  return fmt::format("program/{}+{}/{}", range.first, range.count,
                     counts[{range.first, range.count}]++);
}

// The store keeps all that it is given, so each contents is put once, under its hash.
void SendParcel(const std::string& name, const std::string& parcel) {
  constexpr int64_t kPieceBytes = 1 << 20;
  static std::mutex mutex;
  static std::set<uint64_t> sent;
  const std::lock_guard lock(mutex);
  const uint64_t hash = HashText(parcel);
  const int64_t pieces = CeilDiv(std::ssize(parcel), kPieceBytes);
  for (int64_t piece = sent.insert(hash).second ? 0 : pieces; piece < pieces; ++piece)
    comm::WorldStore().Put(fmt::format("parcel/{}/{}", hash, piece),
                           parcel.substr(piece * kPieceBytes, kPieceBytes));
  comm::WorldStore().Put(name, fmt::format("{} {}", hash, pieces));
}

// Compiling has no deadline. If the sender dies, the job ends.
std::string ReceiveParcel(const std::string& name) {
  const auto get = [](const std::string& key) {
    return comm::WorldStore().Get(key, INFINITY).value();
  };
  std::string hash, parcel;
  int pieces = 0;
  std::istringstream(get(name)) >> hash >> pieces;
  for (int piece = 0; piece < pieces; ++piece)
    parcel += get(fmt::format("parcel/{}/{}", hash, piece));
  return parcel;
}

}  // namespace

CompilerFlags CompilerFlagsFor(const PluginFile& plugin) {
  // The fast forms lose a NaN.
  if (plugin.platform == "cpu") return {{"xla_cpu_enable_fast_min_max", false}};
  CompilerFlags flags;
  if (plugin.platform != "cuda" && plugin.platform != "rocm") return flags;
  // One process compiles each program, so it cannot share the tuning with the others.
  if (comm::World().size() > 1) flags["xla_gpu_shard_autotuning"] = false;
  if (plugin.platform == "rocm") return flags;
  // Merging the products that share an operand costs copies to join and to split them.
  flags["xla_gpu_dot_merger_threshold_mb"] = int64_t{0};
  for (const char* toolkit : {"cu13", "cuda_nvcc"}) {
    // NVIDIA's wheels put ptxas and libdevice beside the plugin's package.
    const std::filesystem::path folder = plugin.file.parent_path() / "../../nvidia" / toolkit;
    if (exists(folder / "nvvm")) flags.emplace("xla_gpu_cuda_data_dir", canonical(folder).string());
  }
  return flags;
}

std::string CompilerKey(const Plugin& plugin) {
  const std::filesystem::path& file = plugin.file();
  std::string key = fmt::format("{} {} {}", file.string(), file_size(file),
                                last_write_time(file).time_since_epoch().count());
  for (const char* variable : {"XLA_FLAGS", "LIBTPU_INIT_ARGS"}) {
    if (const char* const flags = std::getenv(variable))
      key += fmt::format(" {}={}", variable, flags);
  }
  return key;
}

Executables::Executables(const Client& client, CompilerFlags flags,
                         const std::filesystem::path& cache)
    : client_(client),
      flags_(std::move(flags)),
      cache_(cache),
      machine_key_(fmt::format("{} {} {} {} {}", CompilerKey(client.plugin()),
                               client.platform_version(),
                               client.devices()[client.local().first].kind, client.devices().size(),
                               ProcessorFeatures())) {}

ExecutableHandle Executables::For(const std::string& text, size_t arguments,
                                  const DeviceRange& range, const Compiler& compile) {
  // JAX's bound. A TPU takes more only as one tuple.
  constexpr size_t kMostTpuArguments = 2000;
  const Wanted wanted{
      text, range,
      EncodeCompileOptions(std::span(client_.devices()).subspan(range.first, range.count), flags_,
                           client_.platform() == "tpu" && arguments > kMostTpuArguments)};
  const DeviceRange own = client_.local().Within(range);
  if (own.count == range.count) return FoundOrCompiled(wanted, compile).executable;

  const std::string name = NextParcel(range), stamp = fmt::format("{:016x}", HashText(text));
  if (own.first == range.first) {
    try {
      Made made = FoundOrCompiled(wanted, compile);
      SendParcel(name, static_cast<char>(kProgram) + stamp + made.bytes);
      return std::move(made.executable);
    } catch (const Error& error) {
      const bool is_input = dynamic_cast<const InputError*>(&error) != nullptr;
      SendParcel(name,
                 static_cast<char>(is_input ? kInputError : kOtherError) + stamp + error.what());
      throw;
    }
  }
  const std::string parcel = ReceiveParcel(name), contents = parcel.substr(1 + stamp.size());
  if (parcel.compare(1, stamp.size(), stamp) != 0)
    throw SharingError(
        "the processes have fallen out of step: they want different programs at the same point");
  if (parcel[0] == kInputError) throw InputError("{}", contents);
  if (parcel[0] == kOtherError) throw Error("{}", contents);
  // A TPU's compiler does not tune by the clock, so it gives every process the same code.
  if (contents.empty() && client_.platform() == "tpu") return compile(wanted.options);
  try {
    return Loaded(contents, wanted);
  } catch (const PluginError& error) {
    throw SharingError(
        "this process cannot load the program that the first compiled: {}\nEvery host needs the same plugin and devices.",
        error.what());
  }
}

Executables::Made Executables::FoundOrCompiled(const Wanted& wanted, const Compiler& compile) {
  const bool moves = client_.plugin().minor_version() >= pjrt::kMovesProgramsSince;
  const std::string key = fmt::format(
      "{}{}{}", wanted.text,
      EncodeCompileOptions(
          std::span(client_.devices()).subspan(moves ? 0 : wanted.range.first, wanted.range.count),
          flags_),
      machine_key_);
  // Shards that want one program wait for it. Tuning two at once would also stall both.
  const std::lock_guard lock(compiling_);
  const auto known = for_others_.find(key);
  Made made{nullptr, known != for_others_.end() ? known->second : cache_.Find(key).value_or("")};
  try {
    if (!made.bytes.empty()) made.executable = Loaded(made.bytes, wanted);
  } catch (const PluginError&) {
    made.bytes.clear();
  }
  if (made.executable) return made;

  made.executable = compile(wanted.options);
  try {
    made.bytes = client_.Serialize(made.executable.get());
    cache_.Store(key, made.bytes);
    if (wanted.range.count != client_.local().count) for_others_[key] = made.bytes;
  } catch (const PluginError& error) {
    LogWarning("the plugin cannot save a compiled program: {}", error.what());
  }
  return made;
}

ExecutableHandle Executables::Loaded(const std::string& bytes, const Wanted& wanted) const {
  ExecutableHandle executable = client_.Deserialize(bytes, wanted.options);
  const DeviceRange own = client_.local().Within(wanted.range);
  const std::vector<int> devices = client_.DevicesOf(executable.get());
  if (std::ssize(devices) != own.count || std::ranges::min(devices) != own.first ||
      std::ranges::max(devices) != own.end() - 1)
    throw PluginError(pjrt::kInternal, "it was loaded on other devices");
  return executable;
}

}  // namespace pentad::xla
