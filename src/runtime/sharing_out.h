#pragma once

#include <functional>
#include <vector>

#include "runtime/backend.h"

namespace pentad {

// What is found out about one item.
using Findings = std::vector<double>;
// Works through some items on one of Backend::Replicas(). `index` tells this process's apart.
using ReplicaWork = std::function<std::vector<Findings>(Backend& replica, int index,
                                                        const std::vector<int64_t>& items)>;

// Gives each of `count` items to one replica of the job, and returns the findings for all of them,
// in order, on every process. A process with several replicas runs each on a thread.
std::vector<Findings> ShareOut(Backend& backend, int64_t count, const ReplicaWork& work);

}  // namespace pentad
