#pragma once

#include "serve/served_model.h"

namespace pentad::serve {

// An OpenAPI 3.1 description, with this server's own names and limits.
std::string OpenApiDescription(const ServedModel& served, bool needs_key);

}  // namespace pentad::serve
