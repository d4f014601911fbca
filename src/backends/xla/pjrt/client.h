#pragma once

#include <optional>

#include "backends/xla/pjrt/device_order.h"
#include "backends/xla/pjrt/plugin.h"
#include "comm/world.h"

namespace pentad::xla {

class Client;

// A copy from a device that may still be under way.
class Download {
 public:
  Download(const Client& client, pjrt::Buffer* buffer, DType dtype, const Shape& shape);
  Download(Download&&) = default;
  // The plugin writes to the tensor until the copy is over.
  ~Download();

  const Tensor& Wait() const;

 private:
  Tensor tensor_;
  EventHandle done_;
};

// A plugin's session with its devices. Any thread may call it. Failures are PluginErrors.
class Client {
 public:
  // `store` is for a job of several processes, and otherwise null.
  Client(const Plugin& plugin, const PluginOptions& options, comm::KeyValueStore* store);

  const Plugin& plugin() const { return plugin_; }
  // Such as "cpu", "cuda" or "tpu".
  std::string platform() const;
  std::string platform_version() const;
  // Those of all processes, in Pentad's order.
  const std::vector<PluginDevice>& devices() const { return devices_; }
  const std::vector<DeviceId>& ids() const { return ids_; }
  DeviceRange local() const { return local_; }
  // In bytes, and empty where the plugin does not say.
  struct Memory {
    std::optional<int64_t> limit = {}, peak = {};
  };
  Memory MemoryOf(int device) const;

  // The CPU plugin packs a product's right operand once if that is an argument, and goes on using
  // that after the argument has been updated in place. It does not for a reshaped one, which costs
  // nothing there. So its buffers have one axis.
  bool has_flat_buffers() const { return has_flat_buffers_; }
  BufferHandle Upload(const Tensor& tensor, int device) const;

  ExecutableHandle Compile(const std::string& module, const std::string& options) const;
  std::string Serialize(pjrt::LoadedExecutable* executable) const;
  ExecutableHandle Deserialize(std::string_view bytes, const std::string& options) const;
  // 0 if the plugin does not say.
  int64_t TemporaryBytes(pjrt::LoadedExecutable* executable) const;
  // The numbers of the devices that an execution takes arguments for, in the order that it does.
  std::vector<int> DevicesOf(pjrt::LoadedExecutable* executable) const;

  struct Launched {
    std::vector<BufferHandle> results;
    EventHandle done;
  };
  // Takes and gives one entry for each of those devices, and does not wait. Processes that give
  // different values of `launch_id`, other than 0, have fallen out of step, which a TPU reports.
  std::vector<Launched> Execute(pjrt::LoadedExecutable* executable,
                                const std::vector<std::vector<pjrt::Buffer*>>& arguments,
                                size_t result_count, int launch_id = 0) const;

 private:
  Handle<pjrt::Executable, pjrt::ExecutableDestroy> Unloaded(
      pjrt::LoadedExecutable* executable) const;

  const Plugin& plugin_;
  Handle<pjrt::Client, pjrt::ClientDestroy> client_;
  std::vector<PluginDevice> devices_;
  std::vector<DeviceId> ids_;
  DeviceRange local_ = {0, 0};
  bool has_flat_buffers_;
};

}  // namespace pentad::xla
