#pragma once

#include <functional>

#include "backends/xla/hlo/module.h"
#include "backends/xla/pjrt/plugin.h"

namespace pentad::xla {

// Whether the plugin takes a module.
using CompileTrial = std::function<bool(const Module&)>;

// Turns a plugin's error into one that names the layer, the op, its shapes and a cure. Where the
// plugin names no op, `trial` finds it by compiling the ops apart; it may be empty.
[[noreturn]] void ThrowExplained(const PluginError& error, const std::string& doing,
                                 const Module& module, const ModuleOptions& options,
                                 const CompileTrial& trial);

// Calls `compile` on the module's text. If that throws a PluginError, this throws it explained.
void CompileOrExplain(const std::string& platform, const Module& module,
                      const ModuleOptions& options,
                      const std::function<void(const std::string& text)>& compile);

}  // namespace pentad::xla
