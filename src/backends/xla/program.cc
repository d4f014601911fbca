#include "backends/xla/program.h"

#include "backends/xla/failures.h"
#include "base/random.h"
#include "runtime/host_variables.h"

namespace pentad::xla {
namespace {

// One device's part of a run.
struct RunOnDevice {
  EventHandle done;
  std::vector<BufferHandle> buffers;  // Its inputs and outputs.
  std::map<std::string, Download> outputs;
};

class XlaProgram : public DeviceProgram {
 public:
  XlaProgram(const Client& client, DeviceVariables& variables, Module module,
             const ModuleOptions& options, ExecutableHandle executable)
      : client_(client),
        variables_(variables),
        module_(std::make_shared<Module>(std::move(module))),
        options_(options),
        executable_(std::move(executable)),
        devices_(client.DevicesOf(executable_.get())),
        first_local_(client.local().Within(options.devices).first),
        launches_(HashText(module_->text, options.devices.first)) {}

  Outputs Start(std::span<const TensorMap> inputs) override {
    const auto runs = std::make_shared<std::vector<RunOnDevice>>(devices_.size());
    try {
      Launch(inputs, *runs);
    } catch (const PluginError& error) {
      ThrowExplained(error, "to start a program", *module_, options_, {});
    }
    return [runs, module = module_, options = options_, &plugin = client_.plugin()](size_t index) {
      try {
        const RunOnDevice& run = runs->at(index);
        plugin.Call(pjrt::EventAwait{run.done.get()});
        TensorMap outputs;
        for (const auto& [name, download] : run.outputs) outputs[name] = download.Wait();
        return outputs;
      } catch (const PluginError& error) {
        ThrowExplained(error, "in running a program", *module, options, {});
      }
    };
  }

  int64_t temporary_bytes() const override { return client_.TemporaryBytes(executable_.get()); }

 private:
  // The same on every process for as long as they run the same programs equally often.
  int NextLaunchId() {
    if (std::ssize(devices_) == options_.devices.count) return 0;
    return static_cast<int>(launches_++ % INT32_MAX) + 1;
  }

  void Launch(std::span<const TensorMap> inputs, std::vector<RunOnDevice>& runs) {
    std::vector<std::vector<pjrt::Buffer*>> arguments;
    for (const int device : devices_) {
      std::vector<pjrt::Buffer*>& list = arguments.emplace_back();
      for (const Module::Slot& slot : module_->arguments) {
        if (slot.is_variable) {
          list.push_back(variables_.Argument(device, slot));
          continue;
        }
        const Tensor& input = CheckedInput(inputs[device - first_local_], slot.name, slot.type);
        list.push_back(
            runs[device - first_local_].buffers.emplace_back(client_.Upload(input, device)).get());
      }
    }
    auto device = devices_.begin();
    for (Client::Launched& launched :
         client_.Execute(executable_.get(), arguments, module_->results.size(), NextLaunchId())) {
      RunOnDevice& run = runs[*device - first_local_];
      run.done = std::move(launched.done);
      auto result = launched.results.begin();
      for (const Module::Slot& slot : module_->results) {
        BufferHandle& buffer = *result++;
        if (slot.is_variable) {
          variables_.Assign(*device, slot, std::move(buffer));
          continue;
        }
        run.outputs.try_emplace(slot.name, client_, buffer.get(), slot.type.dtype,
                                ShapeOf(slot.type.dims));
        run.buffers.push_back(std::move(buffer));
      }
      ++device;
    }
  }

  const Client& client_;
  DeviceVariables& variables_;
  const std::shared_ptr<const Module> module_;
  const ModuleOptions options_;
  const ExecutableHandle executable_;
  const std::vector<int> devices_;
  const int first_local_;
  uint64_t launches_;
};

}  // namespace

std::unique_ptr<DeviceProgram> MakeProgram(const Client& client, DeviceVariables& variables,
                                           Module module, const ModuleOptions& options,
                                           ExecutableHandle executable) {
  return std::make_unique<XlaProgram>(client, variables, std::move(module), options,
                                      std::move(executable));
}

}  // namespace pentad::xla
