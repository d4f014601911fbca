#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace pentad::remote {

struct ServedRequest {
  std::string method, target;
  std::map<std::string, std::string> headers;

  // Empty if absent.
  std::string Header(const std::string& name) const;
};

struct Reply {
  int status = 404;  // 0 hangs up without a word.
  std::vector<std::string> headers = {};
  std::string body = {};
  size_t hang_up_after = std::string::npos;  // Bytes of the body.
};

// A file's reply, or part of it if the request's Range and If-Range say so.
Reply FileReply(const ServedRequest& request, const std::string& contents, const std::string& tag);

// An HTTP server on a free port of 127.0.0.1 that answers one request at a time.
class LoopbackServer {
 public:
  using Handler = std::function<Reply(const ServedRequest&)>;

  LoopbackServer();
  ~LoopbackServer();

  const std::string& url() const { return url_; }
  void Serve(Handler handler);
  // The requests since the last call.
  std::vector<ServedRequest> TakeRequests();

 private:
  void Answer(int connection);

  int socket_;
  std::string url_;
  std::mutex mutex_;
  Handler handler_ = [](const ServedRequest&) { return Reply(); };
  std::vector<ServedRequest> requests_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace pentad::remote
