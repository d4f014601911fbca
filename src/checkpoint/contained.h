#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

// A checkpoint may come from anyone, so neither a name in it nor a link may lead out of its folder.
namespace pentad::checkpoint {

// `folder / name`, which need not exist. It is an InputError if that leads out of `folder`, other
// than to the blobs of the Hugging Face cache that `folder` is a snapshot in, or to something that
// is neither a file nor a folder.
std::filesystem::path PathWithin(const std::filesystem::path& folder,
                                 const std::filesystem::path& name);

// Refuses a file that is larger than `limit`. One that is not there is left to its reader.
void RequireAtMost(const std::filesystem::path& path, uint64_t limit);

// The contents of a file that must not be larger than `limit`.
std::string ReadBoundedFile(const std::filesystem::path& path, uint64_t limit);

}  // namespace pentad::checkpoint
