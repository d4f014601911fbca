#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "backends/xla/compile_cache.h"
#include "backends/xla/pjrt/client.h"
#include "backends/xla/plugin_search.h"

namespace pentad::xla {

CompilerFlags CompilerFlagsFor(const PluginFile& plugin);

// What a plugin's compiled code depends on, beside the module and the devices.
std::string CompilerKey(const Plugin& plugin);

// A failure of this process alone. To try again would leave it out of step with the others.
class SharingError : public Error {
 public:
  using Error::Error;
};

// Gives a module's executable, and compiles it only once in a job. Any thread may call it.
class Executables {
 public:
  // Compiles with the options that it is given, or throws an Error that explains why it cannot.
  using Compiler = std::function<ExecutableHandle(const std::string& options)>;

  Executables(const Client& client, CompilerFlags flags, const std::filesystem::path& cache);

  // Every process with devices in the range must ask, in the same order. All get the code that the
  // first compiles: tuned apart, theirs could order the collectives differently, and deadlock.
  ExecutableHandle For(const std::string& text, size_t arguments, const DeviceRange& range,
                       const Compiler& compile);

 private:
  struct Wanted {
    const std::string& text;
    DeviceRange range;
    std::string options;
  };
  struct Made {
    ExecutableHandle executable;
    std::string bytes;  // Empty if the plugin cannot save it.
  };

  Made FoundOrCompiled(const Wanted& wanted, const Compiler& compile);
  // Throws a PluginError if the bytes do not load on those devices.
  ExecutableHandle Loaded(const std::string& bytes, const Wanted& wanted) const;

  const Client& client_;
  const CompilerFlags flags_;
  const CompileCache cache_;
  const std::string machine_key_;
  std::mutex compiling_;
  // What one data shard compiled, for the others.
  std::map<std::string, std::string> for_others_;
};

}  // namespace pentad::xla
