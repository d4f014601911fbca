#pragma once

#include "backends/xla/pjrt/c_api.h"
#include "comm/key_value_store.h"

namespace pentad::xla {

// Lets the clients of a multi-host job find each other through `store`, which must outlive them.
void SetKeyValueCallbacks(comm::KeyValueStore& store, pjrt::ClientCreate& arguments);

}  // namespace pentad::xla
