#include "serve/server.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/log.h"
#include "base/system.h"
#include "serve/completion.h"
#include "serve/libretranslate.h"
#include "serve/openapi.h"
#include "serve/order.h"
#include "serve/page.h"
#include "serve/refusal.h"
#include "serve/replies.h"

namespace pentad::serve {
namespace {

// A request is open until its client has taken the reply, so this bounds the replies' memory too.
constexpr int kMostOpenRequests = 256;

Refusal RefusalFor(const std::exception& error) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) return *refusal;
  if (dynamic_cast<const InputError*>(&error)) return {Refusal::kInvalid, error.what()};
  LogWarning("a request failed: {}", error.what());
  return {Refusal::kFailed, error.what()};
}

bool PathMatches(std::string_view path, std::string_view pattern) {
  return pattern.ends_with('*') ? path.starts_with(pattern.substr(0, pattern.size() - 1))
                                : path == pattern;
}

}  // namespace

const Server::Endpoint Server::kEndpoints[] = {
    {.path = "/v1/chat/completions", .post = &Server::Chat},
    {.path = "/v1/completions", .post = &Server::Complete},
    {.path = "/v1/models", .get = &Server::Models},
    {.path = "/v1/models/*", .get = &Server::OneModel},
    {.path = "/generate", .post = &Server::Generate},
    {.path = "/translate", .is_libretranslate = true, .post = &Server::Translate},
    {.path = "/languages",
     .needs_key = false,
     .is_libretranslate = true,
     .get = &Server::Languages},
    {.path = "/openapi.json", .get = &Server::OpenApi},
    {.path = "/metrics", .get = &Server::Metrics},
    {.path = "/health", .needs_key = false, .get = &Server::Health},
    {.path = "/", .needs_key = false, .get = &Server::Page},
};

Server::Server(const ServedModel& served, const ServerOptions& options)
    : served_(served),
      options_(options),
      access_(options),
      start_time_(static_cast<int64_t>(UnixSeconds())),
      engine_(served, {.jobs = kMostOpenRequests, .sequences = options.max_queue}),
      http_({.host = options.host, .port = options.port, .max_body_bytes = options.max_body_bytes},
            *this) {}

std::string Server::Endpoint::Methods() const {
  return post ? "POST" : is_libretranslate ? "GET, HEAD, POST" : "GET, HEAD";
}

const Server::Endpoint* Server::EndpointFor(const HttpRequest& request) {
  const Endpoint* const endpoint = std::ranges::find_if(
      kEndpoints, [&](const Endpoint& known) { return PathMatches(request.path, known.path); });
  return endpoint != std::end(kEndpoints) ? endpoint : nullptr;
}

std::variant<HttpResponse, BodyHandler> Server::Route(const HttpRequest& request) {
  access_.RequireNoForeignPage(request);
  if (request.method == "OPTIONS" && !request.origin.empty()) return access_.Preflight(request);
  const Endpoint* const endpoint = EndpointFor(request);
  if (endpoint == nullptr) {
    access_.RequireKey(request);
    std::vector<std::string_view> paths;
    for (const Endpoint& known : kEndpoints) paths.push_back(known.path);
    throw Refusal(Refusal::kNoSuchPath,
                  fmt::format("There is no such path, only: {}", fmt::join(paths, " ")));
  }
  const bool is_post = request.method == "POST";
  const bool may_have_key_in_body =
      endpoint->is_libretranslate && is_post && request.authorization.empty();
  if (endpoint->needs_key && !may_have_key_in_body) access_.RequireKey(request);
  if (endpoint->get && (request.method == "GET" || request.method == "HEAD" ||
                        (is_post && endpoint->is_libretranslate))) {
    return (this->*endpoint->get)(request);
  }
  if (endpoint->post && is_post) {
    return [this, endpoint, request](const std::string& body, Wake wake) {
      // Tokenising only to refuse would deepen an overload, and delay a stop.
      engine_.RequireRoom();
      return (this->*endpoint->post)(request, body, std::move(wake));
    };
  }
  throw Refusal(Refusal::kWrongMethod,
                fmt::format("{} takes {}.", request.path, endpoint->Methods()));
}

HttpResponse Server::ResponseTo(const std::exception& error) {
  const Refusal refusal = RefusalFor(error);
  HttpResponse response = {.status = refusal.kind().status, .body = ErrorReply(refusal)};
  if (response.status == Refusal::kWrongKey.status) response.headers["WWW-Authenticate"] = "Bearer";
  if (response.status == Refusal::kBusy.status) response.headers["Retry-After"] = "1";
  return response;
}

void Server::BeforeSending(const HttpRequest& request, HttpResponse& response) {
  if (const Endpoint* const endpoint = EndpointFor(request)) {
    if (response.status == Refusal::kWrongMethod.status)
      response.headers["Allow"] = endpoint->Methods();
    if (response.status >= Refusal::kInvalid.status && endpoint->is_libretranslate)
      response.body = AsTranslationError(response.body);
  }
  access_.AddCorsHeaders(request, response);
  // Otherwise any page could load a reply as a script or a style sheet.
  response.headers["X-Content-Type-Options"] = "nosniff";
  statistics_.CountResponse(response.status);
}

HttpResponse Server::Page(const HttpRequest&) const { return PageResponse(); }

HttpResponse Server::Health(const HttpRequest&) const {
  if (engine_.counts().stopping) throw Refusal(Refusal::kStopping, "The server is shutting down.");
  return {.body = R"({"status":"ok"})"};
}

HttpResponse Server::Metrics(const HttpRequest&) const {
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
          .body = statistics_.Text(engine_.counts())};
}

HttpResponse Server::Models(const HttpRequest&) const {
  return {.body = ModelListReply(served_.Names(), start_time_)};
}

HttpResponse Server::OneModel(const HttpRequest& request) const {
  const std::string name = request.path.substr(std::string_view("/v1/models/").size());
  RequireModel(name, served_);
  return {.body = ModelReply(name, start_time_)};
}

HttpResponse Server::Languages(const HttpRequest&) const {
  return {.body = LanguagesReply(served_.languages)};
}

HttpResponse Server::OpenApi(const HttpRequest&) const {
  return {.body = OpenApiDescription(served_, !options_.api_key.empty())};
}

Responder Server::Complete(const HttpRequest&, const std::string& body, Wake wake) {
  return AsOpenAi(Start(ReadCompletionsOrder(body, served_), std::move(wake)),
                  CompletionReply::kText);
}

Responder Server::Chat(const HttpRequest&, const std::string& body, Wake wake) {
  return AsOpenAi(Start(ReadChatOrder(body, served_), std::move(wake)), CompletionReply::kChat);
}

Responder Server::Translate(const HttpRequest& request, const std::string& body, Wake wake) {
  const auto asked =
      std::make_shared<TranslationRequest>(body, served_, [&](const std::string& key) {
        if (request.authorization.empty()) access_.RequireKey({.authorization = "Bearer " + key});
      });
  return WhenDone(Start(asked->order(), std::move(wake)),
                  [asked](const Completion& completion) { return asked->Reply(completion); });
}

Responder Server::AsOpenAi(const std::shared_ptr<Completion>& completion,
                           CompletionReply::Api api) {
  CompletionReply reply(*completion, served_.Names()[completion->order().adapter], api);
  if (completion->order().stream) {
    return AsStream(completion, [reply]() mutable { return reply.NextEvents(); });
  }
  return WhenDone(completion, [reply](const Completion&) { return reply.Whole(); });
}

Responder Server::Generate(const HttpRequest&, const std::string& body, Wake wake) {
  return WhenDone(Start(ReadGenerateOrder(body, served_), std::move(wake)), GenerateReply);
}

std::shared_ptr<Completion> Server::Start(Order order, Wake wake) {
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
  constexpr int64_t kBytesOfEchoedId = 32;
  for (const Order::Tokens& tokens : order.token_prompts)
    prompt_bytes += order.alternatives ? kBytesOfEchoedId * std::ssize(tokens.input) : 0;
  if (order.echo && prompt_bytes * order.outputs > options_.max_body_bytes) {
    throw Refusal(Refusal::kTooLarge, "'echo' would repeat more text than a body may hold.",
                  "echo");
  }
  return std::make_shared<Completion>(std::move(order), served_, engine_, std::move(wake));
}

bool Server::Advance(Completion& completion) {
  completion.Advance();
  if (!completion.done()) return false;
  statistics_.CountCompletion(completion.prompt_tokens(), completion.generated_tokens(),
                              completion.seconds_open());
  return true;
}

Responder Server::WhenDone(std::shared_ptr<Completion> completion,
                           std::function<std::string(const Completion&)> reply) {
  return [this, completion = std::move(completion),
          reply = std::move(reply)]() -> std::optional<HttpResponse> {
    if (!Advance(*completion)) return std::nullopt;
    return HttpResponse{.body = reply(*completion)};
  };
}

Responder Server::AsStream(std::shared_ptr<Completion> completion,
                           std::function<std::string()> next_events) {
  return [this, completion = std::move(completion), next_events = std::move(next_events)] {
    HttpResponse piece = {.content_type = "text/event-stream",
                          .headers = {{"Cache-Control", "no-cache"}}};
    try {
      piece.partial = !Advance(*completion);
      piece.body = next_events();
    } catch (const std::exception& error) {
      piece.partial = false;
      piece.body = ServerSentEvent(ErrorReply(RefusalFor(error)));
    }
    return piece;
  };
}

}  // namespace pentad::serve
