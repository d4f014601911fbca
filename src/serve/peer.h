#pragma once

#include <string>
#include <utility>

namespace pentad::serve {

// The client at the other end of a connection that this process has open. Debian 12's cpp-httplib
// tells a handler the client's address but not its socket, so that is looked up when first needed.
class Peer {
 public:
  // The host is in numbers.
  Peer(std::string host, int port, int local_port)
      : host_(std::move(host)), port_(port), local_port_(local_port) {}

  bool HasLeft();

 private:
  bool IsAt(int socket) const;

  std::string host_;
  int port_, local_port_;
  int socket_ = -1;
};

}  // namespace pentad::serve
