#include "serve/http.h"

#include <httplib.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/process.h"
#include "serve/peer.h"

namespace pentad::serve {

class HttpServer::Listener {
 public:
  Listener(const Options& options, Handler handler)
      : max_body_bytes_(options.max_body_bytes), handler_(std::move(handler)) {
    server_.new_task_queue = [threads = options.threads] {
      return new httplib::ThreadPool(threads);
    };
    server_.set_tcp_nodelay(true);
    // An idle connection holds a thread, and delays a stop.
    server_.set_keep_alive_timeout(2);
    server_.set_keep_alive_max_count(100);
    server_.set_read_timeout(10);
    server_.set_write_timeout(10);
    Route();
    Bind(options.host, options.port);
    thread_ = std::thread([this] { server_.listen_after_bind(); });
    // Until then, it would not notice being stopped.
    while (!server_.is_running()) SleepSeconds(0.001);
  }

  ~Listener() {
    server_.stop();
    thread_.join();
  }

  int port() const { return port_; }

 private:
  void Bind(const std::string& host, int port) {
    // The library's own options would let a second server share the port unnoticed.
    server_.set_socket_options([this](int socket) {
      const int yes = 1;
      setsockopt(socket_ = socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    errno = 0;
    port_ = port == 0                          ? server_.bind_to_any_port(host)
            : server_.bind_to_port(host, port) ? port
                                               : -1;
    if (port_ < 0) {
      throw InputError("cannot listen on {}, port {}: {}. Give another --host or --port.", host,
                       port, socket_ < 0 ? "there is no such address" : std::strerror(errno));
    }
    // The library's backlog is 5, and a client that finds it full waits a second to try again.
    listen(socket_, SOMAXCONN);
  }

  void Route() {
    using Routed = httplib::Server::HandlerResponse;
    server_.set_pre_routing_handler([this](const httplib::Request& in, httplib::Response& out) {
      // The library has no other way to turn off ranges, forms and compression, which is slower
      // than the model for short replies.
      auto& request = const_cast<httplib::Request&>(in);
      request.ranges.clear();
      request.headers.erase("Content-Type");
      request.headers.erase("Accept-Encoding");
      if (in.method == "POST" && HasBody(in)) return Routed::Unhandled;
      // What was not read would be taken for the next request.
      if (HasBody(in)) out.set_header("Connection", "close");
      Respond(HeadOf(in), out);
      return Routed::Handled;
    });
    server_.Post(R"([\s\S]*)", [this](const httplib::Request& in, httplib::Response& out,
                                      const httplib::ContentReader& read) {
      HttpRequest request = HeadOf(in);
      if (!ReadBody(read, request)) out.set_header("Connection", "close");
      Respond(request, out);
    });
  }

  static bool HasBody(const httplib::Request& in) {
    return in.has_header("Content-Length") || in.has_header("Transfer-Encoding");
  }

  HttpRequest HeadOf(const httplib::Request& in) const {
    HttpRequest request = {in.method, in.path, in.get_header_value("Authorization")};
    request.client_left = [peer = Peer(in.remote_addr, in.remote_port, port_)]() mutable {
      return peer.HasLeft();
    };
    return request;
  }

  // Returns whether it read to the end.
  bool ReadBody(const httplib::ContentReader& read, HttpRequest& request) const {
    // Most clients see a refusal only if they get to finish sending.
    constexpr size_t kMostDiscarded = size_t{64} << 20;
    size_t bytes = 0;
    const bool whole = read([&](const char* data, size_t size) {
      bytes += size;
      if (bytes <= max_body_bytes_) request.body.append(data, size);
      return bytes <= max_body_bytes_ + kMostDiscarded;
    });
    request.body_too_large = bytes > max_body_bytes_;
    if (!whole || request.body_too_large) request.body.clear();
    return whole;
  }

  void Respond(const HttpRequest& request, httplib::Response& out) const {
    HttpResponse response = handler_(request);
    out.status = response.status;
    for (const auto& [name, value] : response.headers) out.set_header(name, value);
    if (!response.stream) return out.set_content(response.body, response.content_type);
    out.set_chunked_content_provider(response.content_type, [stream = std::move(response.stream)](
                                                                size_t, httplib::DataSink& sink) {
      bool connected = true;
      stream([&](std::string_view text) {
        return connected = text.empty() ? sink.is_writable() : sink.write(text.data(), text.size());
      });
      if (connected) sink.done();
      return connected;
    });
  }

  size_t max_body_bytes_;
  Handler handler_;
  httplib::Server server_;
  int socket_ = -1, port_ = -1;
  std::thread thread_;
};

HttpServer::HttpServer(const Options& options, Handler handler)
    : listener_(std::make_unique<Listener>(options, std::move(handler))) {}

HttpServer::~HttpServer() = default;

int HttpServer::port() const { return listener_->port(); }

}  // namespace pentad::serve
