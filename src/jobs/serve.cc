
#include <fmt/ranges.h>
#include <algorithm>
#include "base/error.h"
#include "base/log.h"
#include "base/signals.h"
#include "jobs/loaded_model.h"
#include "jobs/plans.h"
#include "jobs/served_languages.h"
#include "serve/server.h"

namespace pentad::jobs {
namespace {

serve::InputMaker InputMakerOf(const plan::Settings& settings) {
  return [prompt = settings.Prompt()](const std::string& text, size_t index) {
    return prompt.InputFor(text, {"input", static_cast<int64_t>(index) + 1});
  };
}

}  // namespace

int Serve(const ServePlan& plan, const std::function<void(const std::string& url)>& ready) {
  LoadedModel::Options options{.job = kServing};
  for (const ServePlan::Adapter& adapter : plan.adapters)
    options.adapters.push_back(adapter.location);
  const LoadedModel loaded(plan, options);
  if (const int shards = loaded.backend->place().mesh.data; shards > 1) {
    throw InputError(
        "a server runs one copy of the model, but these devices make {}. Give --devices 1 and "
        "start "
        "a server for each, or split the model over all of them with --model-parallel.",
        shards);
  }
  serve::ServedModel served = {plan.name,
                               *loaded.model,
                               *loaded.vocabulary,
                               *loaded.backend->Replicas()[0],
                               loaded.settings.Generation(),
                               InputMakerOf(loaded.settings)};
  served.truncates_prompts = loaded.settings.data.truncate;
  served.languages = LanguagesOf(loaded, plan.translates);
  for (size_t i = 0; const auto& [name, location] : plan.adapters) {
    if (std::ranges::count(served.Names(), name) > 0)
      throw InputError("two models are called '{}'. Give each --adapter a name of its own.", name);
    const plan::Settings& own = loaded.adapter_settings.at(i);
    served.adapters.push_back(
        {name, InputMakerOf(own), own.Generation(), loaded.adapter_vocabularies.at(i++).get()});
  }
  loaded.settings.Prompt().LogLineFormat();

  serve::Server server(served, plan.server);
  const GracefulStop stop;
  const std::string& host = plan.server.host;
  LogInfo("Serving {}. Ctrl+C stops it.", fmt::join(served.Names(), ", "));
  const bool is_ipv6 = host.find(':') != std::string::npos;
  ready(fmt::format("http://{}:{}", is_ipv6 ? '[' + host + ']' : host, server.port()));
  server.Run([&stop] { return stop.signal() != 0; });
  return stop.signal();
}

}  // namespace pentad::jobs
