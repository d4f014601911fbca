#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "backends/xla/pjrt/c_api.h"
#include "base/error.h"

namespace pentad::xla {

// What a plugin said when a call failed.
class PluginError : public Error {
 public:
  PluginError(pjrt::ErrorCode code, const std::string& message)
      : Error("{}", message), code(code) {}

  pjrt::ErrorCode code;
};

using PluginOptions =
    std::map<std::string, std::variant<int64_t, std::vector<int64_t>, float, bool, std::string>>;

// The results of these two point into their arguments.
std::vector<pjrt::Sized<pjrt::NamedValue>> NamedValuesOf(const PluginOptions& options);
pjrt::Padded<pjrt::Program> ProgramOf(const std::string& module);

// The integer or the list of that name. Empty if there is none.
std::vector<int64_t> NumbersIn(std::span<const pjrt::Sized<pjrt::NamedValue>> values,
                               std::string_view name);

// A PJRT plugin. It stays loaded for the life of the process, since XLA cannot be unloaded.
class Plugin {
 public:
  // A file that is no plugin, or one of another version, is an InputError.
  static const Plugin& Load(const std::filesystem::path& file);

  const std::filesystem::path& file() const { return file_; }
  int minor_version() const { return api_->version.fields.minor_version; }
  // Such as "0.81".
  std::string api_version() const;
  // Of the StableHLO that it reads, if it says.
  std::string stablehlo_version() const;

  // Returns the arguments with the results filled in, or throws a PluginError.
  template <typename Fields>
  Fields Call(const Fields& fields) const {
    pjrt::Padded<Fields> arguments{.fields = fields};
    ThrowIfError(Invoke(Fields::kSlot, &arguments));
    return arguments.fields;
  }

  // For cleaning up, where a failure has no remedy.
  template <typename Fields>
  void CallQuietly(const Fields& fields) const {
    pjrt::Padded<Fields> arguments{.fields = fields};
    Discard(Invoke(Fields::kSlot, &arguments));
  }

 private:
  explicit Plugin(const std::filesystem::path& file);

  pjrt::Error* Invoke(int slot, void* arguments) const;
  void ThrowIfError(pjrt::Error* error) const;
  void Discard(pjrt::Error* error) const;

  std::filesystem::path file_;
  const pjrt::ApiHeader* api_ = nullptr;
};

// Something of a plugin's that `Destroy` gives back.
template <typename Destroy>
struct HandleDeleter {
  const Plugin* plugin = nullptr;

  template <typename T>
  void operator()(T* handle) const {
    plugin->CallQuietly(Destroy{handle});
  }
};
template <typename T, typename Destroy>
using Handle = std::unique_ptr<T, HandleDeleter<Destroy>>;

using EventHandle = Handle<pjrt::Event, pjrt::EventDestroy>;
using BufferHandle = Handle<pjrt::Buffer, pjrt::BufferDestroy>;
using ExecutableHandle = Handle<pjrt::LoadedExecutable, pjrt::LoadedExecutableDestroy>;

}  // namespace pentad::xla
