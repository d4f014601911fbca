#pragma once

#include <cstdint>
#include <string>

namespace pentad::serve {

struct ServerOptions {
  std::string host = "127.0.0.1";
  int port = 8000;           // 0 takes a free one.
  std::string api_key = {};  // Empty lets anyone in.
  int64_t max_body_bytes = 1 << 20;
  // Inputs that are waiting or being decoded.
  int64_t max_queue = 1024;
};

}  // namespace pentad::serve
