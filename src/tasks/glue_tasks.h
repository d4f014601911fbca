#pragma once

#include <filesystem>
#include <vector>

#include "tasks/task.h"

namespace pentad::tasks {

// GLUE, SuperGLUE, and the pronoun data that T5 trains on beside them.
std::vector<Task> GlueTasks(const std::filesystem::path& tfds_data_dir);

}  // namespace pentad::tasks
