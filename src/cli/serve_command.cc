#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string>

#include "base/error.h"
#include "base/signals.h"
#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/output.h"
#include "jobs/plans.h"
#include "serve/access.h"

namespace pentad::cli {
namespace {

struct ServeFlags {
  settings::Request request;
  std::string name;
  text::Languages translates;
  std::vector<std::string> adapters;
  serve::ServerOptions server;
};

// An empty key is most likely a shell variable that was not set, and must not open the server.
std::string NonEmptyKey(const std::string& key, const char* origin) {
  if (key.empty()) throw InputError("{} is empty. Give a key, or leave it out for none.", origin);
  return key;
}

// What `ps` shows. The loaders of glibc and macOS give it to such a function, as they do to main.
std::span<char*> shown_arguments;
#if defined(__GLIBC__) || defined(__APPLE__)
[[gnu::constructor]] void RememberShownArguments(int count, char** words) {
  shown_arguments = {words, static_cast<size_t>(count)};
}
#endif

void HideFromProcessList(const std::string& key) {
  for (char* word : shown_arguments) {
    if (word == key || std::string_view(word).ends_with('=' + key)) {
      std::fill_n(word + std::strlen(word) - key.size(), key.size(), '*');
    }
  }
}

void DeclareServe(const Command& command, ServeFlags& flags) {
  serve::ServerOptions& server = flags.server;
  AddFlag(command, flags.request, kServing, "--model").Required();
  command.Add("--port", server.port, "P", "8000 by default; 0 takes a free one").Between(0, 65535);
  command.Add("--host", server.host, "H",
              "Instead of loopback, with a key; 0.0.0.0 is every address");
  command.Add("--name", flags.name, "NAME", "What clients call the model; by default, MODEL");
  command
      .Add("--adapter", flags.adapters, "[NAME=]DIR",
           "A LoRA adapter that clients may ask for as a model; may be repeated")
      .OneAtATime();
  command.AddCallback(
      "--translates",
      [&flags](const Command::Words& words) {
        const size_t colon = words[0].find(':');
        if (colon == 0 || colon >= words[0].size() - 1 || words[0].empty())
          throw InputError("--translates is '{}'. Give two languages, such as es:en.", words[0]);
        flags.translates = {words[0].substr(0, colon), words[0].substr(colon + 1)};
      },
      "FROM:TO", "The languages for /translate, such as es:en, if the model does not know them");
  command.AddCallback(
      "--api-key",
      [&server](const Command::Words& words) {
        server.api_key = NonEmptyKey(words[0], "--api-key");
        HideFromProcessList(server.api_key);
      },
      "KEY", "Clients must send it; by default, $PENTAD_API_KEY");
  command
      .Add("--allow-origin", server.allowed_origins, "ORIGIN",
           "Web pages from there may use the server; may be repeated")
      .OneAtATime();
  command.Add("--max-body-bytes", server.max_body_bytes, "N", "Of a request; 1,048,576 by default")
      .Between(1, 1 << 30);
  command
      .Add("--max-queue", server.max_queue, "N",
           "Inputs that a request may wait for; 1,024 by default")
      .Between(1, 1 << 20);
  AddJobFlags(command, flags.request, kServing, {"--model"});
}

int RunServe(const ServeFlags& flags) {
  serve::ServerOptions server = flags.server;
  if (server.host.empty()) throw InputError("--host is empty. Leave it out for loopback.");
  if (const char* key = std::getenv("PENTAD_API_KEY"); key != nullptr && server.api_key.empty()) {
    server.api_key = NonEmptyKey(key, "PENTAD_API_KEY");
  }
  // A refusal should not wait until the model has loaded.
  const serve::Access checked(server);
  if (flags.request.Flags().machine.process_count > 1) {
    throw InputError("a server runs in one process. Leave out --process_count.");
  }
  jobs::ServePlan plan{
      settings::ReadPlan(flags.request, kServing), flags.name, server, {}, flags.translates};
  if (plan.name.empty()) plan.name = plan.asked.model.location;
  for (const std::string& adapter : flags.adapters) {
    std::error_code absent;
    const size_t equals =
        std::filesystem::exists(adapter, absent) ? std::string::npos : adapter.find('=');
    if (equals == 0) throw InputError("--adapter {} has an empty name", adapter);
    plan.adapters.push_back(
        {.name = adapter.substr(0, equals),
         .location = equals == std::string::npos ? adapter : adapter.substr(equals + 1)});
  }
  const int signal = jobs::Serve(plan, [](const std::string& url) {
    PrintLine(url);
    FlushOutput();
  });
  // SIGTERM is how a service is meant to end.
  return signal == SIGTERM ? 0 : ExitStatusAfter(signal);
}

}  // namespace

void AddServe(const Command& root) {
  AddCommand(root, "serve", "Serve a model over HTTP, with OpenAI's and LibreTranslate's APIs",
             "serve --model model --port 8000", DeclareServe, RunServe);
}

}  // namespace pentad::cli
