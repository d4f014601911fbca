#pragma once

#include "comm/group.h"

namespace pentad::testing {

// Runs every collective on the group and on subgroups of it, and throws at the first wrong element.
// Buffers hold up to `most_floats` for each member.
void CheckCollectives(comm::Group& group, size_t most_floats);

}  // namespace pentad::testing
