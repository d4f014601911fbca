#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "serve/access.h"
#include "serve/engine.h"
#include "serve/http.h"
#include "serve/replies.h"
#include "serve/served_model.h"
#include "serve/server_options.h"
#include "serve/statistics.h"

namespace pentad::serve {

// The HTTP API over one model.
class Server : private HttpService {
 public:
  // It is listening when this returns. The model must outlive it.
  Server(const ServedModel& served, const ServerOptions& options);

  int port() const { return http_.port(); }

  // Decodes on this thread. Once `asked_to_stop`, it finishes what it has accepted and returns.
  void Run(const std::function<bool()>& asked_to_stop) { engine_.Run(asked_to_stop); }

 private:
  // It has either `get` or `post`.
  struct Endpoint {
    std::string_view path;  // A final * stands for any text.
    bool needs_key = true;
    // Its clients may put the key in the body, may POST for a GET, and expect other errors.
    bool is_libretranslate = false;
    HttpResponse (Server::*get)(const HttpRequest& request) const = nullptr;
    Responder (Server::*post)(const HttpRequest& request, const std::string& body,
                              Wake wake) = nullptr;

    std::string Methods() const;
  };
  static const Endpoint kEndpoints[];
  // Null if there is none.
  static const Endpoint* EndpointFor(const HttpRequest& request);

  std::variant<HttpResponse, BodyHandler> Route(const HttpRequest& request) override;
  HttpResponse ResponseTo(const std::exception& error) override;
  void BeforeSending(const HttpRequest& request, HttpResponse& response) override;

  HttpResponse Page(const HttpRequest& request) const;
  HttpResponse Health(const HttpRequest& request) const;
  HttpResponse Metrics(const HttpRequest& request) const;
  HttpResponse Models(const HttpRequest& request) const;
  HttpResponse OneModel(const HttpRequest& request) const;
  HttpResponse Languages(const HttpRequest& request) const;
  HttpResponse OpenApi(const HttpRequest& request) const;
  Responder Complete(const HttpRequest& request, const std::string& body, Wake wake);
  Responder Chat(const HttpRequest& request, const std::string& body, Wake wake);
  Responder Generate(const HttpRequest& request, const std::string& body, Wake wake);
  Responder Translate(const HttpRequest& request, const std::string& body, Wake wake);

  std::shared_ptr<Completion> Start(Order order, Wake wake);
  // Returns whether it is done.
  bool Advance(Completion& completion);
  Responder AsOpenAi(const std::shared_ptr<Completion>& completion, CompletionReply::Api api);
  // Responds with that JSON once the completion is done.
  Responder WhenDone(std::shared_ptr<Completion> completion,
                     std::function<std::string(const Completion&)> reply);
  // Responds with server-sent events, asking for the next whenever the completion has grown.
  Responder AsStream(std::shared_ptr<Completion> completion,
                     std::function<std::string()> next_events);

  const ServedModel& served_;
  const ServerOptions options_;
  const Access access_;
  const int64_t start_time_;
  Statistics statistics_;
  Engine engine_;
  HttpServer http_;  // Last, since its threads use all the rest.
};

}  // namespace pentad::serve
