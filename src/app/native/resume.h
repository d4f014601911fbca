#pragma once

#include <filesystem>
#include "app/config/job_options.h"

// What may and may not differ between the runs of one model directory.
namespace pentad::app {

// The user's settings over the stored ones. A new limit on the run's length replaces every stored
// one. Refuses a change that the stored weights cannot follow, and logs any other.
gin::Config ResumedConfig(const JobOptions& options, const StoredConfig& stored);

// For training examples whose fingerprint is not the stored one: names what differs.
[[noreturn]] void RefuseChangedData(const gin::Config& config, const StoredConfig& stored,
                                    const std::filesystem::path& directory);

// The text to store: with every default, with paths that hold from any folder, and without what
// belongs to this one command.
std::string ConfigToStore(gin::Config config);

}  // namespace pentad::app
