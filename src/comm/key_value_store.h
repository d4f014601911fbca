#pragma once

#include <optional>
#include <string>

namespace pentad::comm {

// How the processes of a multi-host XLA job tell each other things. Any thread may call it.
class KeyValueStore {
 public:
  virtual ~KeyValueStore() = default;

  virtual void Put(const std::string& key, const std::string& value) = 0;
  // Waits that long for some process to put the key.
  virtual std::optional<std::string> Get(const std::string& key, double timeout_seconds) = 0;
};

// The store that the processes of World() share.
KeyValueStore& WorldStore();

}  // namespace pentad::comm
