#include "backends/xla/pjrt/client.h"

#include <algorithm>
#include <exception>
#include <numeric>

#include "backends/xla/pjrt/c_api.h"
#include "comm/world.h"

namespace pentad::xla {
namespace {

template <typename Fields>
comm::KeyValueStore& StoreOf(const Fields& call) {
  return *static_cast<comm::KeyValueStore*>(call.user_arg);
}

template <typename Fields>
std::string KeyOf(const Fields& call) {
  return "xla/" + std::string(call.key, call.key_size);
}

template <typename Fields>
pjrt::Error* Refuse(const Fields& call, pjrt::ErrorCode code, const std::string& message) {
  return (*call.callback_error)(code, message.data(), message.size());
}

// No exception may cross into the plugin.
template <typename Fields>
pjrt::Error* Fetch(Fields& call, double seconds, pjrt::ErrorCode if_absent) {
  try {
    const std::optional<std::string> value = StoreOf(call).Get(KeyOf(call), seconds);
    if (!value) return Refuse(call, if_absent, "no process has put the key " + KeyOf(call));
    call.value = new char[value->size() + 1]();
    call.value_size = value->size();
    call.value_deleter_callback = [](char* bytes) { delete[] bytes; };
    std::ranges::copy(*value, call.value);
    return nullptr;
  } catch (const std::exception& error) {
    return Refuse(call, pjrt::kInternal, error.what());
  }
}

pjrt::Error* PutValue(pjrt::Sized<pjrt::KeyValuePut>* arguments) {
  const pjrt::KeyValuePut& call = arguments->fields;
  try {
    StoreOf(call).Put(KeyOf(call), {call.value, call.value_size});
    return nullptr;
  } catch (const std::exception& error) {
    return Refuse(call, pjrt::kInternal, error.what());
  }
}

// Lets the clients of a multi-host job find each other through `store`, which must outlive them.
void SetKeyValueCallbacks(comm::KeyValueStore& store, pjrt::ClientCreate& arguments) {
  arguments.kv_put_callback = PutValue;
  arguments.kv_get_callback = [](pjrt::Sized<pjrt::KeyValueGet>* call) {
    return Fetch(call->fields, call->fields.timeout_in_ms / 1000.0, pjrt::kDeadlineExceeded);
  };
  arguments.kv_try_get_callback = [](pjrt::Sized<pjrt::KeyValueTryGet>* call) {
    return Fetch(call->fields, 0, pjrt::kNotFound);
  };
  arguments.kv_put_user_arg = arguments.kv_get_user_arg = arguments.kv_try_get_user_arg = &store;
}

pjrt::ElementType ElementTypeOf(DType dtype) {
  constexpr pjrt::ElementType kTypes[] = {pjrt::kF32, pjrt::kF64, pjrt::kS32, pjrt::kU32};
  return kTypes[static_cast<int>(dtype)];
}

// A TPU's place in its torus, outermost first: the slice, z, y, x and the core.
std::vector<int64_t> TorusPlaceOf(const Plugin& plugin, pjrt::DeviceDescription* device) {
  const auto all = plugin.Call(pjrt::DeviceDescriptionAttributes{device});
  const auto numbers = [&](std::string_view name) {
    return NumbersIn({all.attributes, all.num_attributes}, name);
  };
  const std::vector<int64_t> chip = numbers("coords"), core = numbers("core_on_chip"),
                             slice = numbers("slice_index");
  if (chip.size() != 3) return {};
  return {slice.empty() ? 0 : slice[0], chip[2], chip[1], chip[0], core.empty() ? 0 : core[0]};
}

}  // namespace

Download::Download(const Client& client, pjrt::Buffer* buffer, DType dtype, const Shape& shape)
    : tensor_(dtype, shape) {
  const Plugin& plugin = client.plugin();
  std::vector<int64_t> row_major(client.has_flat_buffers() ? 1 : shape.size());
  std::iota(row_major.rbegin(), row_major.rend(), 0);
  pjrt::Padded<pjrt::MemoryLayout> layout{
      .fields = {{.fields = {row_major.data(), row_major.size()}}}};
  done_ = {plugin
               .Call(pjrt::BufferToHostBuffer{buffer, &layout, tensor_.bytes().data(),
                                              tensor_.bytes().size()})
               .event,
           {&plugin}};
}

Download::~Download() {
  if (done_) done_.get_deleter().plugin->CallQuietly(pjrt::EventAwait{done_.get()});
}

const Tensor& Download::Wait() const {
  done_.get_deleter().plugin->Call(pjrt::EventAwait{done_.get()});
  return tensor_;
}

Client::Client(const Plugin& plugin, const PluginOptions& options, comm::KeyValueStore* store)
    : plugin_(plugin) {
  const auto values = NamedValuesOf(options);
  pjrt::ClientCreate create{};
  create.create_options = values.data();
  create.num_options = values.size();
  if (store != nullptr) SetKeyValueCallbacks(*store, create);
  client_ = {plugin.Call(create).client, {&plugin}};
  has_flat_buffers_ = platform() == "cpu";

  const auto all = plugin.Call(pjrt::ClientDevices{client_.get()});
  for (pjrt::Device* const device : std::span(all.devices, all.num_devices)) {
    pjrt::DeviceDescription* const about =
        plugin.Call(pjrt::DeviceGetDescription{device}).device_description;
    const auto kind = plugin.Call(pjrt::DeviceDescriptionKind{about});
    devices_.push_back(
        {plugin.Call(pjrt::DeviceDescriptionId{about}).id,
         plugin.Call(pjrt::DeviceDescriptionProcessIndex{about}).process_index,
         {kind.device_kind, kind.device_kind_size},
         device,
         platform() == "tpu" ? TorusPlaceOf(plugin, about) : std::vector<int64_t>()});
  }
  ids_ = PutInOrder(devices_);
  const int process = plugin.Call(pjrt::ClientProcessIndex{client_.get()}).process_index;
  local_ = {static_cast<int>(std::ranges::find(devices_, process, &PluginDevice::process) -
                             devices_.begin()),
            static_cast<int>(std::ranges::count(devices_, process, &PluginDevice::process))};
  if (local_.count == 0) throw PluginError(pjrt::kNotFound, "it found no device");
}

std::string Client::platform() const {
  const auto said = plugin_.Call(pjrt::ClientPlatformName{client_.get()});
  return {said.platform_name, said.platform_name_size};
}

std::string Client::platform_version() const {
  const auto said = plugin_.Call(pjrt::ClientPlatformVersion{client_.get()});
  return {said.platform_version, said.platform_version_size};
}

Client::Memory Client::MemoryOf(int device) const {
  try {
    const auto stats = plugin_.Call(pjrt::DeviceMemoryStats{devices_[device].handle});
    return {stats.bytes_limit_is_set ? std::optional(stats.bytes_limit) : std::nullopt,
            stats.peak_bytes_is_set ? std::optional(stats.peak_bytes_in_use) : std::nullopt};
  } catch (const PluginError&) {
    return {};
  }
}

BufferHandle Client::Upload(const Tensor& tensor, int device) const {
  const Shape shape = has_flat_buffers_ ? Shape{tensor.size()} : tensor.shape();
  const auto made =
      plugin_.Call(pjrt::ClientBufferFromHostBuffer{.client = client_.get(),
                                                    .data = tensor.bytes().data(),
                                                    .type = ElementTypeOf(tensor.dtype()),
                                                    .dims = shape.data(),
                                                    .num_dims = shape.size(),
                                                    .device = devices_[device].handle});
  const EventHandle done(made.done_with_host_buffer, {&plugin_});
  return {made.buffer, {&plugin_}};
}

ExecutableHandle Client::Compile(const std::string& module, const std::string& options) const {
  const pjrt::Padded<pjrt::Program> program = ProgramOf(module);
  return {plugin_.Call(pjrt::ClientCompile{client_.get(), &program, options.data(), options.size()})
              .executable,
          {&plugin_}};
}

std::string Client::Serialize(pjrt::LoadedExecutable* executable) const {
  const auto made = plugin_.Call(pjrt::ExecutableSerialize{Unloaded(executable).get()});
  std::string bytes(made.serialized_bytes, made.serialized_bytes_size);
  made.serialized_executable_deleter(made.serialized_executable);
  return bytes;
}

ExecutableHandle Client::Deserialize(std::string_view bytes, const std::string& options) const {
  return {plugin_
              .Call(pjrt::ExecutableDeserializeAndLoad{
                  .client = client_.get(),
                  .serialized_executable = bytes.data(),
                  .serialized_executable_size = bytes.size(),
                  .overridden_serialized_compile_options = options.data(),
                  .overridden_serialized_compile_options_size = options.size()})
              .loaded_executable,
          {&plugin_}};
}

int64_t Client::TemporaryBytes(pjrt::LoadedExecutable* executable) const {
  try {
    return plugin_.Call(pjrt::ExecutableGetCompiledMemoryStats{Unloaded(executable).get()})
        .temp_size_in_bytes;
  } catch (const PluginError&) {
    return 0;
  }
}

std::vector<int> Client::DevicesOf(pjrt::LoadedExecutable* executable) const {
  const auto all = plugin_.Call(pjrt::LoadedExecutableAddressableDevices{executable});
  std::vector<int> numbers;
  for (pjrt::Device* const device :
       std::span(all.addressable_devices, all.num_addressable_devices)) {
    numbers.push_back(static_cast<int>(std::ranges::find(devices_, device, &PluginDevice::handle) -
                                       devices_.begin()));
  }
  return numbers;
}

std::vector<Client::Launched> Client::Execute(
    pjrt::LoadedExecutable* executable, const std::vector<std::vector<pjrt::Buffer*>>& arguments,
    size_t result_count, int launch_id) const {
  const size_t devices = arguments.size();
  std::vector<pjrt::Buffer*> results(devices * result_count);
  std::vector<pjrt::Buffer* const*> argument_lists;
  std::vector<pjrt::Buffer**> result_lists;
  for (size_t i = 0; i < devices; ++i) {
    argument_lists.push_back(arguments[i].data());
    result_lists.push_back(results.data() + i * result_count);
  }
  std::vector<pjrt::Event*> events(devices);
  pjrt::Padded<pjrt::ExecuteOptions> options;
  options.fields.launch_id = launch_id;
  plugin_.Call(pjrt::LoadedExecutableExecute{.executable = executable,
                                             .options = &options,
                                             .argument_lists = argument_lists.data(),
                                             .num_devices = devices,
                                             .num_args = arguments[0].size(),
                                             .output_lists = result_lists.data(),
                                             .device_complete_events = events.data()});
  std::vector<Launched> launched(devices);
  for (size_t i = 0; i < devices; ++i) {
    launched[i].done = {events[i], {&plugin_}};
    for (pjrt::Buffer* const result : std::span(result_lists[i], result_count)) {
      launched[i].results.push_back({result, {&plugin_}});
    }
  }
  return launched;
}

Handle<pjrt::Executable, pjrt::ExecutableDestroy> Client::Unloaded(
    pjrt::LoadedExecutable* executable) const {
  return {plugin_.Call(pjrt::LoadedExecutableGetExecutable{executable}).executable, {&plugin_}};
}

}  // namespace pentad::xla
