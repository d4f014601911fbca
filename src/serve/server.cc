#include "serve/server.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <array>
#include <string_view>
#include <utility>

#include "base/log.h"
#include "base/system.h"
#include "base/units.h"
#include "serve/completion.h"
#include "serve/order.h"
#include "serve/page.h"
#include "serve/refusal.h"
#include "serve/replies.h"

namespace pentad::serve {
namespace {

// A request that waits holds its thread. The rest are kept to refuse others and to answer /health.
constexpr int kConnectionThreads = 320, kMostOpenRequests = 256;
constexpr double kSecondsBetweenLooksAtClient = 0.1;

// Digests are compared, so that the time tells nothing of the key's length either.
bool SameSecret(std::string_view first, std::string_view second) {
  const auto digest = [](std::string_view text) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes = {};
    SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data());
    return bytes;
  };
  return CRYPTO_memcmp(digest(first).data(), digest(second).data(), SHA256_DIGEST_LENGTH) == 0;
}

Refusal RefusalFor(const std::exception& error) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) return *refusal;
  if (dynamic_cast<const InputError*>(&error)) return {Refusal::kInvalid, error.what()};
  LogWarning("a request failed: {}", error.what());
  return {Refusal::kFailed, error.what()};
}

HttpResponse ResponseTo(const Refusal& refusal) {
  HttpResponse response = {.status = refusal.kind().status, .body = ErrorReply(refusal)};
  if (response.status == Refusal::kWrongKey.status) response.headers["WWW-Authenticate"] = "Bearer";
  if (response.status == Refusal::kBusy.status) {
    response.headers = {{"Retry-After", "1"}, {"Connection", "close"}};
  }
  return response;
}

void RequireMethod(const HttpRequest& request, std::string_view method) {
  if (request.method == method || (request.method == "HEAD" && method == "GET")) return;
  throw Refusal(Refusal::kWrongMethod, fmt::format("{} takes {}.", request.path, method));
}

}  // namespace

Server::Server(const ServedModel& served, const ServerOptions& options)
    : served_(served),
      options_(options),
      start_time_(static_cast<int64_t>(UnixSeconds())),
      engine_(served, {kMostOpenRequests, options.max_queue}),
      http_({options.host, options.port, kConnectionThreads, options.max_body_bytes},
            [this](const HttpRequest& request) { return Answer(request); }) {}

HttpResponse Server::Answer(const HttpRequest& request) {
  HttpResponse response;
  try {
    response = Route(request);
  } catch (const std::exception& error) {
    response = ResponseTo(RefusalFor(error));
  }
  statistics_.CountResponse(response.status);
  return response;
}

HttpResponse Server::Route(const HttpRequest& request) {
  const std::string& path = request.path;
  if (path == "/") {
    RequireMethod(request, "GET");
    return PageResponse();
  }
  if (path == "/health") {
    RequireMethod(request, "GET");
    if (engine_.counts().stopping)
      throw Refusal(Refusal::kStopping, "The server is shutting down.");
    return {.body = R"({"status":"ok"})"};
  }
  RequireKey(request);
  if (request.body_too_large) {
    throw Refusal(
        Refusal::kTooLarge,
        fmt::format("The body is over this server's limit of {} bytes (--max-body-bytes).",
                    WithCommas(options_.max_body_bytes)));
  }
  if (path == "/v1/completions" || path == "/generate") {
    RequireMethod(request, "POST");
    return path == "/generate" ? Generate(request) : Complete(request);
  }
  if (path == "/v1/models") {
    RequireMethod(request, "GET");
    return {.body = ModelListReply(served_.Names(), start_time_)};
  }
  if (constexpr std::string_view kOneModel = "/v1/models/"; path.starts_with(kOneModel)) {
    RequireMethod(request, "GET");
    const std::string name = path.substr(kOneModel.size());
    RequireModel(name, served_);
    return {.body = ModelReply(name, start_time_)};
  }
  if (path == "/metrics") {
    RequireMethod(request, "GET");
    return {200, "text/plain; version=0.0.4; charset=utf-8", statistics_.Text(engine_.counts())};
  }
  throw Refusal(Refusal::kNoSuchPath,
                "There is no such path, only /v1/completions, /v1/models, /generate, /health and "
                "/metrics.");
}

void Server::RequireKey(const HttpRequest& request) const {
  if (options_.api_key.empty() || SameSecret(request.authorization, "Bearer " + options_.api_key)) {
    return;
  }
  throw Refusal(Refusal::kWrongKey,
                "The API key is missing or wrong. Send it as 'Authorization: Bearer KEY'.");
}

HttpResponse Server::Complete(const HttpRequest& request) {
  const std::shared_ptr<Completion> completion = Start(ReadCompletionsOrder(request.body, served_));
  const std::string name = served_.Names()[completion->order().adapter];
  if (!completion->order().stream) {
    Await(*completion, request);
    return {.body = CompletionReply(*completion, name).Whole()};
  }
  const auto stream = [this, completion, name](const HttpResponse::Send& send) {
    try {
      CompletionReply reply(*completion, name);
      Follow(*completion, [&] { return send(reply.NextEvents()); });
    } catch (const std::exception& error) {
      send(ServerSentEvent(ErrorReply(RefusalFor(error))));
    }
  };
  return {200, "text/event-stream", "", {{"Cache-Control", "no-cache"}}, stream};
}

HttpResponse Server::Generate(const HttpRequest& request) {
  const std::shared_ptr<Completion> completion = Start(ReadGenerateOrder(request.body, served_));
  Await(*completion, request);
  return {.body = GenerateReply(*completion)};
}

std::shared_ptr<Completion> Server::Start(Order order) {
  // It could never be accepted, so a 429 would only make the client try again.
  const int64_t outputs = std::ssize(order.prompts) * order.outputs;
  if (outputs > options_.max_queue) {
    throw Refusal(Refusal::kInvalid,
                  fmt::format("The request asks for {} outputs, and this server's limit is {} "
                              "(--max-queue). Send it in parts.",
                              outputs, options_.max_queue));
  }
  int64_t prompt_bytes = 0;
  for (const std::string& prompt : order.prompts) prompt_bytes += std::ssize(prompt);
  if (order.echo && prompt_bytes * order.outputs > options_.max_body_bytes) {
    throw Refusal(Refusal::kTooLarge, "'echo' would repeat more text than a body may hold.",
                  "echo");
  }
  return std::make_shared<Completion>(std::move(order), served_, engine_);
}

void Server::Follow(Completion& completion, const std::function<bool()>& keep_going) {
  const double start = MonotonicSeconds();
  do {
    completion.Advance(kSecondsBetweenLooksAtClient);
    if (completion.done()) {
      statistics_.CountCompletion(completion.prompt_tokens(), completion.generated_tokens(),
                                  MonotonicSeconds() - start);
    }
  } while (keep_going() && !completion.done());
}

void Server::Await(Completion& completion, const HttpRequest& request) {
  Follow(completion, [&] { return completion.done() || !request.client_left(); });
  if (!completion.done()) throw Refusal(Refusal::kClientLeft, "The client closed the connection.");
}

}  // namespace pentad::serve
