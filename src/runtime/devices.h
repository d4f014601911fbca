#pragma once

#include <compare>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "runtime/backend.h"

namespace pentad {

// Devices are numbered in the order of these pairs. No name has a say in it.
struct DeviceId {
  int host = 0;
  int local = 0;

  auto operator<=>(const DeviceId&) const = default;
};

// Devices with consecutive numbers.
struct DeviceRange {
  int first = 0;
  int count = 1;

  int end() const { return first + count; }
  DeviceRange Within(const DeviceRange& other) const {
    const int begin = std::max(first, other.first);
    return {begin, std::min(end(), other.end()) - begin};
  }
};

// One graph, compiled for each device of a range.
class DeviceProgram {
 public:
  // Waits for the outputs of a device, given by its place among the inputs.
  using Outputs = std::function<TensorMap(size_t index)>;

  virtual ~DeviceProgram() = default;

  // Takes inputs for each of this process's devices in the range. They may change at once.
  virtual Outputs Start(std::span<const TensorMap> inputs) = 0;
  virtual int64_t temporary_bytes() const = 0;
};

// The devices of a job, each with variables of its own. This process drives some of them, and may
// do so from several threads if each keeps to its own devices.
class Devices {
 public:
  virtual ~Devices() = default;

  virtual const std::vector<DeviceId>& ids() const = 0;
  int count() const { return static_cast<int>(ids().size()); }
  virtual DeviceRange local() const = 0;
  virtual comm::Group& processes() const = 0;
  virtual bool compiles_slowly() const = 0;

  // As in Backend. An empty tensor frees the variable.
  virtual void SetVariable(int device, const std::string& name, Tensor value) = 0;
  virtual void SetZeros(int device, const std::string& name, const TensorSpec& spec) = 0;
  virtual void LengthenVariable(int device, const std::string& name, int64_t rows) = 0;
  virtual Tensor GetVariable(int device, const std::string& name) const = 0;
  // The graph's collectives must list exactly the devices of `range`.
  virtual std::unique_ptr<DeviceProgram> Compile(const Graph& graph, const CompileOptions& options,
                                                 const DeviceRange& range) = 0;
};

// A device in each process. `own` is this one's, and its collectives must go to `processes`.
std::unique_ptr<Devices> MakeProcessDevices(std::unique_ptr<Backend> own, comm::Group& processes,
                                            std::vector<DeviceId> ids);

}  // namespace pentad
