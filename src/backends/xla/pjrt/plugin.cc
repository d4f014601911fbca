#include "backends/xla/pjrt/plugin.h"

#include <dlfcn.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <span>

namespace pentad::xla {
namespace {

using PjrtFunction = pjrt::Error* (*)(void*);

const PjrtFunction* FunctionsOf(const pjrt::ApiHeader* api) {
  return reinterpret_cast<const PjrtFunction*>(api + 1);
}

// The two functions about errors return nothing.
template <typename Fields>
Fields CallAboutError(const pjrt::ApiHeader* api, const Fields& fields) {
  pjrt::Padded<Fields> arguments{.fields = fields};
  reinterpret_cast<void (*const*)(void*)>(api + 1)[Fields::kSlot](&arguments);
  return arguments.fields;
}

}  // namespace

std::vector<pjrt::Sized<pjrt::NamedValue>> NamedValuesOf(const PluginOptions& options) {
  std::vector<pjrt::Sized<pjrt::NamedValue>> values;
  for (const auto& [name, option] : options) {
    pjrt::NamedValue& value = values.emplace_back().fields;
    value = {name.data(), name.size(), pjrt::NamedValue::kInt64, {}, 1};
    if (const auto* list = std::get_if<std::vector<int64_t>>(&option)) {
      value.type = pjrt::NamedValue::kInt64List;
      value.integers = list->data();
      value.value_size = list->size();
    } else if (const auto* real = std::get_if<float>(&option)) {
      value.type = pjrt::NamedValue::kFloat;
      value.real = *real;
    } else if (const auto* flag = std::get_if<bool>(&option)) {
      value.type = pjrt::NamedValue::kBool;
      value.flag = *flag;
    } else if (const auto* text = std::get_if<std::string>(&option)) {
      value.type = pjrt::NamedValue::kString;
      value.string = text->data();
      value.value_size = text->size();
    } else {
      value.integer = std::get<int64_t>(option);
    }
  }
  return values;
}

pjrt::Padded<pjrt::Program> ProgramOf(const std::string& module) {
  constexpr std::string_view kFormat = "mlir";
  return {.fields = {module.data(), module.size(), kFormat.data(), kFormat.size()}};
}

std::vector<int64_t> NumbersIn(std::span<const pjrt::Sized<pjrt::NamedValue>> values,
                               std::string_view name) {
  for (const auto& entry : values) {
    const pjrt::NamedValue& value = entry.fields;
    if (std::string_view(value.name, value.name_size) != name) continue;
    if (value.type == pjrt::NamedValue::kInt64) return {value.integer};
    if (value.type == pjrt::NamedValue::kInt64List)
      return {value.integers, value.integers + value.value_size};
  }
  return {};
}

const Plugin& Plugin::Load(const std::filesystem::path& file) {
  static std::mutex mutex;
  static auto& loaded = *new std::map<std::filesystem::path, std::unique_ptr<Plugin>>;
  if (!is_regular_file(file)) throw InputError("there is no plugin file {}", file.string());
  const std::lock_guard lock(mutex);
  std::unique_ptr<Plugin>& plugin = loaded[canonical(file)];
  if (!plugin) plugin.reset(new Plugin(absolute(file)));
  return *plugin;
}

Plugin::Plugin(const std::filesystem::path& file) : file_(file) {
  // XLA's own log would bury ours. What matters in it comes back as errors.
  setenv("TF_CPP_MIN_LOG_LEVEL", "3", 0);
  void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw InputError("cannot load the plugin {}: {}", file.string(), dlerror());
  const auto get_api = reinterpret_cast<const pjrt::ApiHeader* (*)()>(dlsym(library, "GetPjrtApi"));
  api_ = get_api != nullptr ? get_api() : nullptr;
  if (api_ == nullptr)
    throw InputError("{} is not a PJRT plugin: it has no GetPjrtApi", file.string());
  const pjrt::Version& version = api_->version.fields;
  if (version.major_version != pjrt::kMajorVersion ||
      version.minor_version < pjrt::kOldestMinorVersion) {
    throw InputError(
        "the plugin {0} has PJRT API {1}, but this Pentad speaks {2}.{3} and takes {2}.{4} or any later {2}.x. "
        "Install a {5}.",
        file.string(), api_version(), pjrt::kMajorVersion, pjrt::kMinorVersion,
        pjrt::kOldestMinorVersion,
        version.major_version > pjrt::kMajorVersion ? "newer Pentad or an older plugin"
                                                    : "newer plugin");
  }
  Call(pjrt::PluginInitialize{});
}

std::string Plugin::api_version() const {
  return fmt::format("{}.{}", api_->version.fields.major_version,
                     api_->version.fields.minor_version);
}

std::string Plugin::stablehlo_version() const {
  const auto all = Call(pjrt::PluginAttributes{});
  const std::vector<int64_t> version =
      NumbersIn({all.attributes, all.num_attributes}, "stablehlo_current_version");
  return version.empty() ? "unknown" : fmt::format("{}", fmt::join(version, "."));
}

pjrt::Error* Plugin::Invoke(int slot, void* arguments) const {
  const bool in_table =
      sizeof(pjrt::ApiHeader) + (slot + 1) * sizeof(PjrtFunction) <= api_->struct_size;
  if (!in_table || FunctionsOf(api_)[slot] == nullptr) {
    throw PluginError(pjrt::kInternal,
                      fmt::format("the plugin lacks PJRT's function number {}", slot));
  }
  return FunctionsOf(api_)[slot](arguments);
}

void Plugin::ThrowIfError(pjrt::Error* error) const {
  if (error == nullptr) return;
  const auto said = CallAboutError(api_, pjrt::ErrorMessage{error});
  const std::string message(said.message, said.message_size);
  pjrt::Padded<pjrt::ErrorGetCode> asked{.fields = {error}};
  Discard(Invoke(pjrt::ErrorGetCode::kSlot, &asked));
  Discard(error);
  throw PluginError(asked.fields.code, message);
}

void Plugin::Discard(pjrt::Error* error) const {
  if (error != nullptr) CallAboutError(api_, pjrt::ErrorDestroy{error});
}

}  // namespace pentad::xla
