#include "backends/xla/pjrt/c_api.h"

#include <gtest/gtest.h>

#if __has_include(<pjrt_c_api.h>)
#include <pjrt_c_api.h>

namespace pentad::xla::pjrt {
namespace {

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression)
#define EXPECT_FIELD(Ours, Theirs, field)                                                    \
  EXPECT_EQ(offsetof(Sized<Ours>, fields) + offsetof(Ours, field), offsetof(Theirs, field)); \
  EXPECT_EQ(sizeof(Ours::field), sizeof(Theirs::field))
// Fields of one size cannot be out of place unless the last is too.
#define EXPECT_CALL_OF(Ours, Theirs, last_field)                                                 \
  EXPECT_EQ(sizeof(ApiHeader) + Ours::kSlot * sizeof(void*), offsetof(PJRT_Api, PJRT_##Theirs)); \
  EXPECT_GE(sizeof(Padded<Ours>), sizeof(PJRT_##Theirs##_Args));                                 \
  EXPECT_FIELD(Ours, PJRT_##Theirs##_Args, last_field)

TEST(PjrtInterface, IsThatOfTheRealHeader) {
  EXPECT_EQ(kMajorVersion, PJRT_API_MAJOR);
  EXPECT_EQ(kMinorVersion, PJRT_API_MINOR);
  EXPECT_EQ(offsetof(ApiHeader, version), offsetof(PJRT_Api, pjrt_api_version));
  EXPECT_FIELD(Version, PJRT_Api_Version, minor_version);
  EXPECT_EQ(sizeof(Sized<NamedValue>), sizeof(PJRT_NamedValue));
  EXPECT_FIELD(NamedValue, PJRT_NamedValue, value_size);
  EXPECT_FIELD(KeyValueGet, PJRT_KeyValueGetCallback_Args, value_deleter_callback);
  EXPECT_FIELD(KeyValueTryGet, PJRT_KeyValueTryGetCallback_Args, value_deleter_callback);
  EXPECT_FIELD(KeyValuePut, PJRT_KeyValuePutCallback_Args, user_arg);
  EXPECT_FIELD(Program, PJRT_Program, format_size);
  EXPECT_FIELD(ExecuteOptions, PJRT_ExecuteOptions, launch_id);
  EXPECT_GE(sizeof(Padded<ExecuteOptions>), sizeof(PJRT_ExecuteOptions));
  EXPECT_FIELD(TiledLayout, PJRT_Buffer_MemoryLayout_Tiled, num_tiles);
  EXPECT_FIELD(MemoryLayout, PJRT_Buffer_MemoryLayout, type);

  EXPECT_CALL_OF(ErrorDestroy, Error_Destroy, error);
  EXPECT_CALL_OF(ErrorMessage, Error_Message, message_size);
  EXPECT_CALL_OF(ErrorGetCode, Error_GetCode, code);
  EXPECT_CALL_OF(PluginAttributes, Plugin_Attributes, num_attributes);
  EXPECT_CALL_OF(EventDestroy, Event_Destroy, event);
  EXPECT_CALL_OF(EventAwait, Event_Await, event);
  EXPECT_CALL_OF(ClientCreate, Client_Create, kv_try_get_user_arg);
  EXPECT_FIELD(ClientCreate, PJRT_Client_Create_Args, kv_put_callback);
  EXPECT_CALL_OF(ClientDestroy, Client_Destroy, client);
  EXPECT_CALL_OF(ClientPlatformName, Client_PlatformName, platform_name_size);
  EXPECT_CALL_OF(ClientProcessIndex, Client_ProcessIndex, process_index);
  EXPECT_CALL_OF(ClientPlatformVersion, Client_PlatformVersion, platform_version_size);
  EXPECT_CALL_OF(ClientDevices, Client_Devices, num_devices);
  EXPECT_CALL_OF(ClientCompile, Client_Compile, executable);
  EXPECT_CALL_OF(ClientBufferFromHostBuffer, Client_BufferFromHostBuffer, buffer);
  EXPECT_CALL_OF(DeviceDescriptionId, DeviceDescription_Id, id);
  EXPECT_CALL_OF(DeviceDescriptionProcessIndex, DeviceDescription_ProcessIndex, process_index);
  EXPECT_CALL_OF(DeviceDescriptionKind, DeviceDescription_Kind, device_kind_size);
  EXPECT_CALL_OF(DeviceGetDescription, Device_GetDescription, device_description);
  EXPECT_CALL_OF(DeviceMemoryStats, Device_MemoryStats, bytes_limit_is_set);
  EXPECT_CALL_OF(ExecutableDestroy, Executable_Destroy, executable);
  EXPECT_CALL_OF(ExecutableSerialize, Executable_Serialize, serialized_executable_deleter);
  EXPECT_CALL_OF(LoadedExecutableDestroy, LoadedExecutable_Destroy, executable);
  EXPECT_CALL_OF(LoadedExecutableGetExecutable, LoadedExecutable_GetExecutable, executable);
  EXPECT_CALL_OF(LoadedExecutableAddressableDevices, LoadedExecutable_AddressableDevices,
                 num_addressable_devices);
  EXPECT_CALL_OF(LoadedExecutableExecute, LoadedExecutable_Execute, device_complete_events);
  EXPECT_CALL_OF(ExecutableDeserializeAndLoad, Executable_DeserializeAndLoad,
                 overridden_serialized_compile_options_size);
  EXPECT_CALL_OF(DeviceDescriptionAttributes, DeviceDescription_Attributes, attributes);
  EXPECT_CALL_OF(ExecutableOptimizedProgram, Executable_OptimizedProgram, program);
  EXPECT_CALL_OF(TopologyCreate, TopologyDescription_Create, topology);
  EXPECT_CALL_OF(TopologyDestroy, TopologyDescription_Destroy, topology);
  EXPECT_CALL_OF(CompileAhead, Compile, executable);
  EXPECT_FIELD(ExecutableGetCompiledMemoryStats, PJRT_Executable_GetCompiledMemoryStats_Args,
               output_size_in_bytes);
  EXPECT_CALL_OF(ExecutableGetCompiledMemoryStats, Executable_GetCompiledMemoryStats,
                 temp_size_in_bytes);
  EXPECT_CALL_OF(BufferDestroy, Buffer_Destroy, buffer);
  EXPECT_CALL_OF(BufferToHostBuffer, Buffer_ToHostBuffer, event);
  EXPECT_EQ(sizeof(ApiHeader) + PluginInitialize::kSlot * sizeof(void*),
            offsetof(PJRT_Api, PJRT_Plugin_Initialize));

  EXPECT_EQ((std::vector<int>{kS32, kU32, kF32, kF64}),
            (std::vector<int>{PJRT_Buffer_Type_S32, PJRT_Buffer_Type_U32, PJRT_Buffer_Type_F32,
                              PJRT_Buffer_Type_F64}));
  EXPECT_EQ((std::vector<int>{kDeadlineExceeded, kNotFound, kResourceExhausted, kInternal}),
            (std::vector<int>{PJRT_Error_Code_DEADLINE_EXCEEDED, PJRT_Error_Code_NOT_FOUND,
                              PJRT_Error_Code_RESOURCE_EXHAUSTED, PJRT_Error_Code_INTERNAL}));
}
// NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression)

}  // namespace
}  // namespace pentad::xla::pjrt
#else
TEST(PjrtInterface, IsThatOfTheRealHeader) { GTEST_SKIP() << "the CPU plugin's header is absent"; }
#endif
