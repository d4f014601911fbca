#pragma once

#include "jobs/plans.h"
#include "pentad/settings.h"
#include "settings/request.h"

namespace pentad::api {

// Which settings a call takes.
enum class Accepted { kDevices, kSearch, kModel, kTraining };

// A setting is a flag without its dashes, or "gin." and the name of a binding.
settings::Request RequestOf(const Settings& given, Accepted accepted);

// It joins the other processes, if the settings say where they are.
plan::Plan PlanOf(const Settings& given, Accepted accepted);

// Moves those that only documents have into `options`, and returns the rest.
Settings WithoutTranslateOptions(const Settings& given, jobs::TranslateOptions& options);

}  // namespace pentad::api
