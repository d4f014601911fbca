#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "serve/engine.h"
#include "serve/http.h"
#include "serve/served_model.h"
#include "serve/server_options.h"
#include "serve/statistics.h"

namespace pentad::serve {

class Completion;
struct Order;

// The HTTP API over one model.
class Server {
 public:
  // It is listening when this returns. The model must outlive it.
  Server(const ServedModel& served, const ServerOptions& options);

  int port() const { return http_.port(); }

  // Decodes on this thread. Once `asked_to_stop`, it finishes what it has accepted and returns.
  void Run(const std::function<bool()>& asked_to_stop) { engine_.Run(asked_to_stop); }

 private:
  HttpResponse Answer(const HttpRequest& request);
  HttpResponse Route(const HttpRequest& request);
  void RequireKey(const HttpRequest& request) const;
  HttpResponse Complete(const HttpRequest& request);
  HttpResponse Generate(const HttpRequest& request);

  std::shared_ptr<Completion> Start(Order order);
  // Until it is done. `keep_going` is asked whenever there is news, and now and then without.
  void Follow(Completion& completion, const std::function<bool()>& keep_going);
  void Await(Completion& completion, const HttpRequest& request);

  const ServedModel& served_;
  const ServerOptions options_;
  const int64_t start_time_;
  Statistics statistics_;
  Engine engine_;
  HttpServer http_;  // Last, since its threads use all the rest.
};

}  // namespace pentad::serve
