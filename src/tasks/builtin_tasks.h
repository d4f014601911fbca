#pragma once

#include <filesystem>
#include <vector>

#include "tasks/task.h"

namespace pentad::tasks {

// The tasks and mixtures of the t5 package, under its names. Nothing is opened.
std::vector<TaskOrMixture> BuiltInTasks(const std::filesystem::path& tfds_data_dir);

}  // namespace pentad::tasks
