#pragma once

#include <memory>

#include "runtime/backend.h"

namespace pentad {

// Runs every op by its definition, in plain loops that accumulate in f64. It is slow, and it is
// the judge of the other back ends.
std::unique_ptr<Backend> MakeReferenceBackend();

}  // namespace pentad
