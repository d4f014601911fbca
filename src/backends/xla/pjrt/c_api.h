#pragma once

#include <cstddef>
#include <cstdint>

// The part of the PJRT C interface that Pentad calls, so that a build needs nothing of XLA's. The
// tests check every offset and slot against the real header.
//
// Each struct is one function's arguments and results, after the two words that all begin with.
namespace pentad::xla::pjrt {

inline constexpr int kMajorVersion = 0;
// The oldest that has everything below, and the one that this was written against.
inline constexpr int kOldestMinorVersion = 61, kMinorVersion = 81;
// From this one on, a saved program can be loaded for other devices than it was compiled for.
inline constexpr int kMovesProgramsSince = 71;

struct Error;
struct Event;
struct Client;
struct Device;
struct DeviceDescription;
struct Buffer;
struct Executable;
struct LoadedExecutable;
struct Topology;

template <typename Fields>
struct Sized {
  size_t struct_size = sizeof(Sized);
  void* extensions = nullptr;
  Fields fields = {};
};

// Later versions append fields, to which zero means the old behaviour.
template <typename Fields>
struct Padded {
  size_t struct_size = sizeof(Padded);
  void* extensions = nullptr;
  Fields fields = {};
  uint64_t room[24] = {};
};

struct Version {
  int major_version, minor_version;
};

// The functions follow it, by slot.
struct ApiHeader {
  size_t struct_size;
  void* extensions;
  Sized<Version> version;
};

enum ErrorCode : int {
  kDeadlineExceeded = 4,
  kNotFound = 5,
  kResourceExhausted = 8,
  kInternal = 13
};
enum ElementType : int { kS32 = 4, kU32 = 8, kF32 = 11, kF64 = 12 };

struct NamedValue {
  enum Type : int { kString, kInt64, kInt64List, kFloat, kBool };
  const char* name;
  size_t name_size;
  Type type;
  union {
    const char* string;
    int64_t integer;
    const int64_t* integers;
    float real;
    bool flag;
  };
  size_t value_size;
};

// clang-format off
struct ErrorDestroy { static constexpr int kSlot = 0; Error* error; };
struct ErrorMessage { static constexpr int kSlot = 1; Error* error; const char* message = {}; size_t message_size = {}; };
struct ErrorGetCode { static constexpr int kSlot = 2; Error* error; ErrorCode code = {}; };
struct PluginInitialize { static constexpr int kSlot = 3; };
struct PluginAttributes { static constexpr int kSlot = 4; const Sized<NamedValue>* attributes; size_t num_attributes; };
struct EventDestroy { static constexpr int kSlot = 5; Event* event; };
struct EventAwait { static constexpr int kSlot = 8; Event* event; };

using MakeError = Error* (*)(ErrorCode code, const char* message, size_t message_size);
struct KeyValueGet {
  const char* key; size_t key_size; int timeout_in_ms; MakeError* callback_error; void* user_arg;
  char* value; size_t value_size; void (*value_deleter_callback)(char*);
};
struct KeyValueTryGet {
  const char* key; size_t key_size; MakeError* callback_error; void* user_arg;
  char* value; size_t value_size; void (*value_deleter_callback)(char*);
};
struct KeyValuePut {
  const char* key; size_t key_size; const char* value; size_t value_size;
  MakeError* callback_error; void* user_arg;
};
template <typename Fields>
using Callback = Error* (*)(Sized<Fields>*);

struct ClientCreate {
  static constexpr int kSlot = 10;
  const Sized<NamedValue>* create_options; size_t num_options;
  Callback<KeyValueGet> kv_get_callback; void* kv_get_user_arg;
  Callback<KeyValuePut> kv_put_callback; void* kv_put_user_arg;
  Client* client;
  Callback<KeyValueTryGet> kv_try_get_callback; void* kv_try_get_user_arg;
};
struct ClientDestroy { static constexpr int kSlot = 11; Client* client; };
struct ClientPlatformName { static constexpr int kSlot = 12; Client* client; const char* platform_name = {}; size_t platform_name_size = {}; };
struct ClientProcessIndex { static constexpr int kSlot = 13; Client* client; int process_index = {}; };
struct ClientPlatformVersion { static constexpr int kSlot = 14; Client* client; const char* platform_version = {}; size_t platform_version_size = {}; };
struct ClientDevices { static constexpr int kSlot = 15; Client* client; Device* const* devices = {}; size_t num_devices = {}; };

struct Program { const char* code; size_t code_size; const char* format; size_t format_size; };
struct ClientCompile {
  static constexpr int kSlot = 20;
  Client* client; const Padded<Program>* program; const char* compile_options; size_t compile_options_size;
  LoadedExecutable* executable = {};
};
// Semantics of 0 mean that the data is read during the call alone.
struct ClientBufferFromHostBuffer {
  static constexpr int kSlot = 22;
  Client* client; const void* data; ElementType type; const int64_t* dims; size_t num_dims;
  const int64_t* byte_strides = {}; size_t num_byte_strides = {}; int host_buffer_semantics = {};
  Device* device = {}; void* memory = {}; void* device_layout = {};
  Event* done_with_host_buffer = {}; Buffer* buffer = {};
};

struct DeviceDescriptionId { static constexpr int kSlot = 23; DeviceDescription* device_description; int id = {}; };
struct DeviceDescriptionProcessIndex { static constexpr int kSlot = 24; DeviceDescription* device_description; int process_index = {}; };
struct DeviceDescriptionAttributes { static constexpr int kSlot = 25; DeviceDescription* device_description; size_t num_attributes = {}; const Sized<NamedValue>* attributes = {}; };
struct DeviceDescriptionKind { static constexpr int kSlot = 26; DeviceDescription* device_description; const char* device_kind = {}; size_t device_kind_size = {}; };
struct DeviceGetDescription { static constexpr int kSlot = 29; Device* device; DeviceDescription* device_description = {}; };
struct DeviceMemoryStats {
  static constexpr int kSlot = 34;
  Device* device; int64_t bytes_in_use = {};
  int64_t peak_bytes_in_use = {}; bool peak_bytes_is_set = {}; int64_t other_counts[4] = {};
  int64_t bytes_limit = {}; bool bytes_limit_is_set = {};
};

struct ExecutableDestroy { static constexpr int kSlot = 40; Executable* executable; };
// With no code in `program`, it only sets the size.
struct ExecutableOptimizedProgram { static constexpr int kSlot = 48; Executable* executable; Padded<Program>* program; };
struct ExecutableSerialize {
  static constexpr int kSlot = 49;
  Executable* executable; const char* serialized_bytes = {}; size_t serialized_bytes_size = {};
  void* serialized_executable = {}; void (*serialized_executable_deleter)(void*) = {};
};
struct LoadedExecutableDestroy { static constexpr int kSlot = 50; LoadedExecutable* executable; };
struct LoadedExecutableGetExecutable { static constexpr int kSlot = 51; LoadedExecutable* loaded_executable; Executable* executable = {}; };
struct LoadedExecutableAddressableDevices {
  static constexpr int kSlot = 52;
  LoadedExecutable* executable; Device* const* addressable_devices = {}; size_t num_addressable_devices = {};
};
struct ExecuteOptions { void* send_callbacks; void* recv_callbacks; size_t num_send_ops; size_t num_recv_ops; int launch_id; };
struct LoadedExecutableExecute {
  static constexpr int kSlot = 55;
  LoadedExecutable* executable; Padded<ExecuteOptions>* options; Buffer* const* const* argument_lists;
  size_t num_devices; size_t num_args; Buffer** const* output_lists; Event** device_complete_events;
};
struct ExecutableDeserializeAndLoad {
  static constexpr int kSlot = 56;
  Client* client; const char* serialized_executable; size_t serialized_executable_size;
  LoadedExecutable* loaded_executable = {};
  const char* overridden_serialized_compile_options = {}; size_t overridden_serialized_compile_options_size = {};
};
struct ExecutableGetCompiledMemoryStats {
  static constexpr int kSlot = 96;
  Executable* executable; int64_t other_sizes[2] = {}; int64_t output_size_in_bytes = {};
  int64_t alias_size_in_bytes = {}; int64_t temp_size_in_bytes = {};
};

struct TopologyCreate {
  static constexpr int kSlot = 82;
  const char* topology_name; size_t topology_name_size; const Sized<NamedValue>* create_options; size_t num_options;
  Topology* topology = {};
};
struct TopologyDestroy { static constexpr int kSlot = 83; Topology* topology; };
struct CompileAhead {
  static constexpr int kSlot = 89;
  Topology* topology; const Padded<Program>* program; const char* compile_options; size_t compile_options_size;
  Client* client = {}; Executable* executable = {};
};

struct BufferDestroy { static constexpr int kSlot = 58; Buffer* buffer; };
struct TiledLayout {
  const int64_t* minor_to_major; size_t minor_to_major_size;
  const int64_t* tile_dims = {}; const size_t* tile_dim_sizes = {}; size_t num_tiles = {};
};
struct MemoryLayout { Sized<TiledLayout> tiled; int type = {}; };
struct BufferToHostBuffer {
  static constexpr int kSlot = 70;
  Buffer* src; Padded<MemoryLayout>* host_layout; void* dst; size_t dst_size; Event* event = {};
};
// clang-format on

}  // namespace pentad::xla::pjrt
