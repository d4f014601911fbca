#include "serve/peer.h"

#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>

namespace pentad::serve {
namespace {

struct Endpoint {
  std::string host, port;
};

// `ask` is getpeername or getsockname.
std::optional<Endpoint> EndpointOf(int socket, int (*ask)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage = {};
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  char host[NI_MAXHOST], port[NI_MAXSERV];
  if (ask(socket, address, &size) != 0 ||
      getnameinfo(address, size, host, sizeof host, port, sizeof port,
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return std::nullopt;
  }
  return Endpoint{host, port};
}

}  // namespace

bool Peer::HasLeft() {
  if (socket_ < 0) {
    // Descriptors are given out from the lowest, so the search is short unless it fails.
    const long descriptors = std::min(sysconf(_SC_OPEN_MAX), 1L << 16);
    for (int socket = 0; socket < descriptors && socket_ < 0; ++socket) {
      if (IsAt(socket)) socket_ = socket;
    }
    // A connection that was reset has no peer.
    if (socket_ < 0) return true;
  }
  char byte = 0;
  const ssize_t bytes = recv(socket_, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
  return bytes == 0 || (bytes < 0 && errno != EAGAIN && errno != EINTR);
}

bool Peer::IsAt(int socket) const {
  const std::optional<Endpoint> remote = EndpointOf(socket, getpeername);
  if (!remote || remote->host != host_ || remote->port != std::to_string(port_)) return false;
  const std::optional<Endpoint> local = EndpointOf(socket, getsockname);
  return local && local->port == std::to_string(local_port_);
}

}  // namespace pentad::serve
