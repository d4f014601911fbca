#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/tensor.h"

namespace pentad::checkpoint {

// The pickled half of a torch.save file, which describes tensors as views of storages. Faults throw
// an InputError whose message lacks only the file's name.
class TorchStateDict {
 public:
  // Advances past the pickle. `file_size` bounds what the views may ask for.
  TorchStateDict(std::string_view& pickle, uint64_t file_size);

  bool HasStorage(std::string_view key) const { return storages_.contains(key); }
  uint64_t StorageBytes(std::string_view key) const;
  // Makes the tensors that view this storage. `bytes` holds StorageBytes(key) bytes.
  void Fill(std::string_view key, const char* bytes);
  // Every storage must have been filled.
  TensorMap Finish();

  struct StorageType;
  struct View {
    int64_t offset = 0;
    Shape shape, strides;

    bool operator<(const View& other) const;
  };
  struct Storage {
    const StorageType* type = nullptr;
    int64_t size = 0;
    // Tied weights are one view under several names.
    std::map<View, std::vector<std::string>> views = {};
  };

 private:
  const Storage& StorageAt(std::string_view key) const;

  std::map<std::string, Storage, std::less<>> storages_;  // Those not yet filled.
  TensorMap tensors_;
};

}  // namespace pentad::checkpoint
