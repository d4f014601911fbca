#pragma once

#include <filesystem>
#include <string_view>

#include "comm/group.h"

// Checks that the members of a group make together. If one fails, all throw the same InputError.
namespace pentad::comm {

// `what` completes "the ranks differ in ...", as in "their configuration".
void RequireSame(Group& group, std::string_view what, std::string_view text);

// Proves that `path` is the same directory for all. The leader makes it if it is missing.
void RequireSharedDirectory(Group& group, const std::filesystem::path& path);

}  // namespace pentad::comm
