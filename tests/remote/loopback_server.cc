#include "loopback_server.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <sstream>
#include <utility>

#include "base/error.h"

namespace pentad::remote {

std::string ServedRequest::Header(const std::string& name) const {
  return headers.contains(name) ? headers.at(name) : "";
}

Reply FileReply(const ServedRequest& request, const std::string& contents, const std::string& tag) {
  const std::string quoted = '"' + tag + '"', range = request.Header("Range");
  Reply reply{200, {"ETag: " + quoted}, contents};
  if (range.empty() ||
      (request.headers.contains("If-Range") && request.Header("If-Range") != quoted)) {
    return reply;
  }
  const size_t start = std::stoul(range.substr(range.find('=') + 1));
  if (start >= contents.size()) return {416};
  reply.status = 206;
  reply.headers.push_back(
      fmt::format("Content-Range: bytes {}-{}/{}", start, contents.size() - 1, contents.size()));
  reply.body.erase(0, start);
  return reply;
}

LoopbackServer::LoopbackServer() : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
  std::signal(SIGPIPE, SIG_IGN);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof(address);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(socket_, generic, size) != 0 || listen(socket_, 16) != 0 ||
      getsockname(socket_, generic, &size) != 0) {
    throw Error("cannot listen on the loopback address");
  }
  url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  thread_ = std::thread([this] {
    for (pollfd waiting{socket_, POLLIN, 0}; !stopping_;) {
      if (poll(&waiting, 1, 5) != 1) continue;
      const int connection = accept(socket_, nullptr, nullptr);
      Answer(connection);
      close(connection);
    }
  });
}

LoopbackServer::~LoopbackServer() {
  stopping_ = true;
  thread_.join();
  close(socket_);
}

void LoopbackServer::Serve(Handler handler) {
  const std::lock_guard lock(mutex_);
  handler_ = std::move(handler);
}

std::vector<ServedRequest> LoopbackServer::TakeRequests() {
  const std::lock_guard lock(mutex_);
  return std::exchange(requests_, {});
}

void LoopbackServer::Answer(int connection) {
  std::string text;
  for (char c = 0; !text.ends_with("\r\n\r\n"); text += c) {
    if (read(connection, &c, 1) != 1) return;
  }
  ServedRequest request;
  std::istringstream lines(text);
  lines >> request.method >> request.target;
  for (std::string line; std::getline(lines, line);) {
    line.pop_back();
    const size_t colon = line.find(": ");
    if (colon != std::string::npos) request.headers[line.substr(0, colon)] = line.substr(colon + 2);
  }

  const std::lock_guard lock(mutex_);
  requests_.push_back(request);
  const Reply reply = handler_(request);
  if (reply.status == 0) return;
  text = fmt::format("HTTP/1.1 {} X\r\nConnection: close\r\nContent-Length: {}\r\n", reply.status,
                     reply.body.size());
  for (const std::string& header : reply.headers) text += header + "\r\n";
  text += "\r\n";
  if (request.method != "HEAD") text += reply.body.substr(0, reply.hang_up_after);
  send(connection, text.data(), text.size(), 0);
}

}  // namespace pentad::remote
