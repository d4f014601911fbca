#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include "tensor/lazy_tensors.h"

namespace pentad::checkpoint {

// The pickled half of a torch.save file, which describes tensors as views of storages. Faults throw
// an InputError whose message lacks only the file's name.
class TorchStateDict {
 public:
  // Advances past the pickle. `file_size` bounds what the views may ask for.
  TorchStateDict(std::string_view& pickle, uint64_t file_size);

  uint64_t StorageBytes(std::string_view key) const;

  const TensorSpecs& specs() const { return specs_; }
  const std::string& StorageOf(const std::string& name) const { return views_.at(name).storage; }
  // `storage` holds all the bytes of StorageOf(name).
  Tensor Make(const std::string& name, const char* storage) const;

  struct StorageType;
  struct View {
    std::string storage;
    int64_t offset = 0;
    Shape shape, strides;

    bool operator<(const View& other) const;
  };
  struct Storage {
    const StorageType* type = nullptr;
    int64_t size = 0;
  };

 private:
  const Storage& StorageAt(std::string_view key) const;

  std::map<std::string, Storage, std::less<>> storages_;
  std::map<std::string, View> views_;
  TensorSpecs specs_;
};

}  // namespace pentad::checkpoint
