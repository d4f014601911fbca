#pragma once

#include <filesystem>
#include "tensor/lazy_tensors.h"

namespace pentad::checkpoint {

// Opens a state dict that torch.save wrote, as a zip or in the format before PyTorch 1.6, without
// running any of it. f16 and bf16 become f32, and several threads may fetch at once.
LazyTensors OpenTorchFile(const std::filesystem::path& path);

}  // namespace pentad::checkpoint
