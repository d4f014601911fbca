#pragma once

#include <filesystem>
#include <string_view>

#include "checkpoint/zarr_store.h"

namespace pentad::checkpoint {

inline constexpr std::string_view kOcdbtManifest = "manifest.ocdbt";

// The newest version of a database in TensorStore's OCDBT format: a B+tree whose nodes and large
// values lie in data files. Opening reads the whole tree, and large values are read when asked for.
// Faults throw InputError.
ZarrStore OpenOcdbtStore(const std::filesystem::path& folder);

}  // namespace pentad::checkpoint
