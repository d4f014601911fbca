#include "runtime/devices.h"

namespace pentad {
namespace {

class ProcessProgram : public DeviceProgram {
 public:
  explicit ProcessProgram(std::unique_ptr<Executable> own) : own_(std::move(own)) {}

  Outputs Start(std::span<const TensorMap> inputs) override {
    return [pending = own_->Start(inputs[0])](size_t) { return pending(); };
  }
  int64_t temporary_bytes() const override { return own_->temporary_bytes(); }

 private:
  std::unique_ptr<Executable> own_;
};

class ProcessDevices : public Devices {
 public:
  ProcessDevices(std::unique_ptr<Backend> own, comm::Group& processes, std::vector<DeviceId> ids)
      : own_(std::move(own)), processes_(processes), ids_(std::move(ids)) {}

  const std::vector<DeviceId>& ids() const override { return ids_; }
  DeviceRange local() const override { return {processes_.rank(), 1}; }
  comm::Group& processes() const override { return processes_; }
  bool compiles_slowly() const override { return own_->compiles_slowly(); }

  void SetVariable(int /*device*/, const std::string& name, Tensor value) override {
    own_->SetVariable(name, std::move(value));
  }
  void SetZeros(int /*device*/, const std::string& name, const TensorSpec& spec) override {
    own_->SetZeros(name, spec);
  }
  void LengthenVariable(int /*device*/, const std::string& name, int64_t rows) override {
    own_->LengthenVariable(name, rows);
  }
  Tensor GetVariable(int /*device*/, const std::string& name) const override {
    return own_->GetVariable(name);
  }
  std::unique_ptr<DeviceProgram> Compile(const Graph& graph, const CompileOptions& options,
                                         const DeviceRange& /*range*/) override {
    return std::make_unique<ProcessProgram>(own_->Compile(graph, options));
  }

 private:
  std::unique_ptr<Backend> own_;
  comm::Group& processes_;
  std::vector<DeviceId> ids_;
};

}  // namespace

std::unique_ptr<Devices> MakeProcessDevices(std::unique_ptr<Backend> own, comm::Group& processes,
                                            std::vector<DeviceId> ids) {
  return std::make_unique<ProcessDevices>(std::move(own), processes, std::move(ids));
}

}  // namespace pentad
