#pragma once

#include "jobs/loaded_model.h"
#include "serve/served_model.h"

namespace pentad::jobs {

// Those of the model's vocabulary or its template, T5's own, or else the `declared` ones. The model
// must outlive the result.
serve::ServedLanguages LanguagesOf(const LoadedModel& loaded, const text::Languages& declared);

}  // namespace pentad::jobs
