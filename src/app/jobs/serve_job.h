#pragma once

#include <functional>
#include <string>

#include "app/loaded_model.h"
#include "serve/server_options.h"

namespace pentad::app {

// Serves the model as `name` until a signal asks it to stop, and returns that signal. `ready` gets
// the server's URL once it is listening. Each adapter that was loaded with the model needs a name.
int Serve(const LoadedModel& loaded, const std::string& name, const serve::ServerOptions& options,
          const std::function<void(const std::string& url)>& ready,
          const std::vector<std::string>& adapter_names = {});

}  // namespace pentad::app
