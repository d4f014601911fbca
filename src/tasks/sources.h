#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <memory>
#include "tasks/task.h"

namespace pentad::tasks {

// `splits` maps the task's names for splits to the data set's, such as "train[:90%]". If it is
// empty, they are the same. An empty `data_dir` means data::DefaultTfdsDataDir().
Source TfdsSource(const std::string& tfds_name, const std::filesystem::path& data_dir,
                  const std::map<std::string, std::string>& splits = {});

// Plain text under an objective. The last twentieth of the paragraphs, up to 1,000, is the split
// "validation" and the rest is "train"; with fewer than 20 there is only "train".
Task TextTask(const std::shared_ptr<const data::RecordSource>& text, Objective objective);

// Files of tf.Example messages, which are the same for any split. Without a key for the targets,
// they are empty.
Task TfExampleTask(const std::vector<std::string>& paths, const std::string& file_type,
                   const std::string& inputs_key,
                   const std::optional<std::string>& targets_key = std::nullopt);

}  // namespace pentad::tasks
