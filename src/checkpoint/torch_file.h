#pragma once

#include <filesystem>

#include "tensor/tensor.h"

namespace pentad::checkpoint {

// Reads a state dict that torch.save wrote, as a zip or in the format before PyTorch 1.6, without
// running any of it. f16 and bf16 become f32, and tied tensors share their elements.
TensorMap ReadTorchFile(const std::filesystem::path& path);

}  // namespace pentad::checkpoint
