// Makes XLA's real CPU plugin cross processes. Each process opens every device, and shows only some
// as its own. To run a program, they swap their arguments and each runs every replica.
//
// PENTAD_POD is "DEVICES PROCESSES INDEX". As on a TPU, that index need not be the process's rank,
// and a process's devices need not have neighbouring ids.
#if __has_include(<pjrt_c_api.h>)
#include <dlfcn.h>
#include <pjrt_c_api.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <span>
#include <sstream>
#include <string>
#include <vector>

namespace {

const PJRT_Api* real = nullptr;
int64_t device_count = 0;
int process_count = 0, own_index = 0;
PJRT_Client_Create_Args creation;

template <typename Arguments>
Arguments Empty() {
  Arguments arguments{};
  arguments.struct_size = sizeof arguments;
  return arguments;
}

void Require(PJRT_Error* error) {
  if (error != nullptr) std::abort();
}

PJRT_CallbackError refuse = [](PJRT_Error_Code, const char* message, size_t size) -> PJRT_Error* {
  std::fprintf(stderr, "the store failed: %.*s\n", static_cast<int>(size), message);
  std::abort();
};

int IdOf(PJRT_DeviceDescription* description) {
  auto call = Empty<PJRT_DeviceDescription_Id_Args>();
  call.device_description = description;
  Require(real->PJRT_DeviceDescription_Id(&call));
  return call.id;
}

int IdOf(PJRT_Device* device) {
  auto call = Empty<PJRT_Device_GetDescription_Args>();
  call.device = device;
  Require(real->PJRT_Device_GetDescription(&call));
  return IdOf(call.device_description);
}

int ProcessOf(int id) { return process_count - 1 - id % process_count; }
bool IsOwn(PJRT_Device* device) { return ProcessOf(IdOf(device)) == own_index; }

std::span<PJRT_Device* const> AllDevicesOf(PJRT_LoadedExecutable* executable) {
  auto call = Empty<PJRT_LoadedExecutable_AddressableDevices_Args>();
  call.executable = executable;
  Require(real->PJRT_LoadedExecutable_AddressableDevices(&call));
  return {call.addressable_devices, call.num_addressable_devices};
}

void Finish(PJRT_Event* event) {
  auto await = Empty<PJRT_Event_Await_Args>();
  auto destroy = Empty<PJRT_Event_Destroy_Args>();
  await.event = destroy.event = event;
  Require(real->PJRT_Event_Await(&await));
  Require(real->PJRT_Event_Destroy(&destroy));
}

void Destroy(PJRT_Buffer* buffer) {
  auto call = Empty<PJRT_Buffer_Destroy_Args>();
  call.buffer = buffer;
  Require(real->PJRT_Buffer_Destroy(&call));
}

std::string BytesOf(PJRT_Buffer* buffer) {
  auto call = Empty<PJRT_Buffer_ToHostBuffer_Args>();
  call.src = buffer;
  Require(real->PJRT_Buffer_ToHostBuffer(&call));
  std::string bytes(call.dst_size, '\0');
  call.dst = bytes.data();
  Require(real->PJRT_Buffer_ToHostBuffer(&call));
  Finish(call.event);
  return bytes;
}

// Takes its contents from the front of `bytes`.
PJRT_Buffer* BufferLike(PJRT_Buffer* model, std::string_view& bytes, PJRT_Device* device) {
  auto type = Empty<PJRT_Buffer_ElementType_Args>();
  auto shape = Empty<PJRT_Buffer_Dimensions_Args>();
  auto size = Empty<PJRT_Buffer_ToHostBuffer_Args>();
  type.buffer = shape.buffer = size.src = model;
  Require(real->PJRT_Buffer_ElementType(&type));
  Require(real->PJRT_Buffer_Dimensions(&shape));
  Require(real->PJRT_Buffer_ToHostBuffer(&size));
  auto call = Empty<PJRT_Client_BufferFromHostBuffer_Args>();
  call.client = creation.client;
  call.data = bytes.data();
  call.type = type.type;
  call.dims = shape.dims;
  call.num_dims = shape.num_dims;
  call.device = device;
  Require(real->PJRT_Client_BufferFromHostBuffer(&call));
  Finish(call.done_with_host_buffer);
  bytes.remove_prefix(size.dst_size);
  return call.buffer;
}

void Put(const std::string& key, const std::string& value) {
  PJRT_KeyValuePutCallback_Args call{
      sizeof call,  nullptr,      key.data(), key.size(),
      value.data(), value.size(), &refuse,    creation.kv_put_user_arg};
  creation.kv_put_callback(&call);
}

std::string Get(const std::string& key) {
  constexpr int kMilliseconds = 120000;
  PJRT_KeyValueGetCallback_Args call{sizeof call,
                                     nullptr,
                                     key.data(),
                                     key.size(),
                                     kMilliseconds,
                                     &refuse,
                                     creation.kv_get_user_arg,
                                     nullptr,
                                     0,
                                     nullptr};
  creation.kv_get_callback(&call);
  std::string value(call.value, call.value_size);
  call.value_deleter_callback(call.value);
  return value;
}

// Replicas meet by their launch id, so processes that disagree on it never do.
PJRT_Error* Execute(PJRT_LoadedExecutable_Execute_Args* call) {
  const std::span<PJRT_Device* const> devices = AllDevicesOf(call->executable);
  if (std::ranges::all_of(devices, IsOwn)) return real->PJRT_LoadedExecutable_Execute(call);
  if (call->options->launch_id == 0) std::abort();
  static std::map<int, int> uses;
  const std::string launch = std::to_string(call->options->launch_id) + "/" +
                             std::to_string(uses[call->options->launch_id]++);
  const auto key_of = [&](PJRT_Device* device) {
    return launch + "/" + std::to_string(IdOf(device));
  };

  std::vector<PJRT_Buffer* const*> arguments(devices.size());
  std::vector<PJRT_Buffer**> results(devices.size());
  for (size_t i = 0, own = 0; i < devices.size(); ++i) {
    if (!IsOwn(devices[i])) continue;
    arguments[i] = call->argument_lists[own];
    results[i] = call->output_lists[own++];
    std::string bytes;
    for (PJRT_Buffer* const buffer : std::span(arguments[i], call->num_args))
      bytes += BytesOf(buffer);
    Put(key_of(devices[i]), bytes);
  }
  auto unloaded = Empty<PJRT_LoadedExecutable_GetExecutable_Args>();
  unloaded.loaded_executable = call->executable;
  Require(real->PJRT_LoadedExecutable_GetExecutable(&unloaded));
  auto outputs = Empty<PJRT_Executable_NumOutputs_Args>();
  auto destroy = Empty<PJRT_Executable_Destroy_Args>();
  outputs.executable = destroy.executable = unloaded.executable;
  Require(real->PJRT_Executable_NumOutputs(&outputs));
  Require(real->PJRT_Executable_Destroy(&destroy));
  std::list<std::vector<PJRT_Buffer*>> stand_ins;
  for (size_t i = 0; i < devices.size(); ++i) {
    if (IsOwn(devices[i])) continue;
    const std::string bytes = Get(key_of(devices[i]));
    std::string_view rest = bytes;
    std::vector<PJRT_Buffer*>& list = stand_ins.emplace_back();
    for (PJRT_Buffer* const model : std::span(call->argument_lists[0], call->num_args))
      list.push_back(BufferLike(model, rest, devices[i]));
    arguments[i] = list.data();
    results[i] = stand_ins.emplace_back(outputs.num_outputs).data();
  }

  std::vector<PJRT_Event*> events(devices.size());
  PJRT_LoadedExecutable_Execute_Args whole = *call;
  whole.struct_size = sizeof whole;
  whole.argument_lists = arguments.data();
  whole.output_lists = results.data();
  whole.device_complete_events = events.data();
  whole.num_devices = devices.size();
  if (PJRT_Error* const error = real->PJRT_LoadedExecutable_Execute(&whole)) return error;
  for (size_t i = 0, own = 0; i < devices.size(); ++i) {
    if (IsOwn(devices[i])) {
      call->device_complete_events[own++] = events[i];
    } else {
      Finish(events[i]);
    }
  }
  for (const std::vector<PJRT_Buffer*>& list : stand_ins) std::ranges::for_each(list, Destroy);
  return nullptr;
}

PJRT_Error* Create(PJRT_Client_Create_Args* call) {
  auto count = Empty<PJRT_NamedValue>();
  count.name = "cpu_device_count";
  count.name_size = std::strlen(count.name);
  count.type = PJRT_NamedValue_kInt64;
  count.int64_value = device_count;
  count.value_size = 1;
  auto alone = Empty<PJRT_Client_Create_Args>();
  alone.create_options = &count;
  alone.num_options = 1;
  PJRT_Error* const error = real->PJRT_Client_Create(&alone);
  call->client = alone.client;
  creation = *call;
  return error;
}

PJRT_Error* OwnDevicesOf(PJRT_LoadedExecutable_AddressableDevices_Args* call) {
  thread_local std::vector<PJRT_Device*> own;
  own.clear();
  std::ranges::copy_if(AllDevicesOf(call->executable), std::back_inserter(own), IsOwn);
  call->addressable_devices = own.data();
  call->num_addressable_devices = own.size();
  return nullptr;
}

PJRT_Error* Compile(PJRT_Client_Compile_Args* call) {
  PJRT_Error* const error = real->PJRT_Client_Compile(call);
  if (error == nullptr && !std::ranges::all_of(AllDevicesOf(call->executable), IsOwn))
    std::fputs("compiled for several processes\n", stderr);
  return error;
}

}  // namespace

extern "C" const PJRT_Api* GetPjrtApi() {
  const char* const pod = std::getenv("PENTAD_POD");
  std::istringstream(pod != nullptr ? pod : "") >> device_count >> process_count >> own_index;
  void* const library = dlopen(std::getenv("PENTAD_REAL_PLUGIN"), RTLD_NOW | RTLD_LOCAL);
  real = reinterpret_cast<decltype(&GetPjrtApi)>(dlsym(library, "GetPjrtApi"))();
  static PJRT_Api api = *real;
  api.PJRT_Client_Create = Create;
  api.PJRT_Client_Compile = Compile;
  api.PJRT_LoadedExecutable_Execute = Execute;
  api.PJRT_LoadedExecutable_AddressableDevices = OwnDevicesOf;
  api.PJRT_Client_ProcessIndex = [](PJRT_Client_ProcessIndex_Args* call) -> PJRT_Error* {
    call->process_index = own_index;
    return nullptr;
  };
  api.PJRT_DeviceDescription_ProcessIndex =
      [](PJRT_DeviceDescription_ProcessIndex_Args* call) -> PJRT_Error* {
    call->process_index = ProcessOf(IdOf(call->device_description));
    return nullptr;
  };
  return &api;
}
#endif
