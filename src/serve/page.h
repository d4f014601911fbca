#pragma once

#include "serve/http.h"

namespace pentad::serve {

// The page at /, on which to try the model.
HttpResponse PageResponse();

}  // namespace pentad::serve
