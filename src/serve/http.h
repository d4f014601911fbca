#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

// HTTP as the API sees it. cpp-httplib's header is slow to compile, so only http.cc has it.
namespace pentad::serve {

struct HttpRequest {
  std::string method, path, authorization;
  std::string body = {};
  // The body is then empty.
  bool body_too_large = false;
  std::function<bool()> client_left = {};
};

struct HttpResponse {
  // Returns false if the client has left or stopped reading. An empty text only asks that.
  using Send = std::function<bool(std::string_view)>;

  int status = 200;
  std::string content_type = "application/json";
  std::string body = {};
  std::map<std::string, std::string> headers = {};
  // Instead of a body. It is called at most once, and destroyed when all has been sent.
  std::function<void(const Send&)> stream = {};
};

// Each connection has a thread, and further ones wait for it.
class HttpServer {
 public:
  struct Options {
    std::string host;
    int port;  // 0 takes a free one.
    int threads;
    int64_t max_body_bytes;
  };
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  // It is listening when this returns. Throws InputError if it cannot.
  HttpServer(const Options& options, Handler handler);
  // Waits for the responses that are being written.
  ~HttpServer();

  int port() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace pentad::serve
