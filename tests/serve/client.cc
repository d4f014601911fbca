#include "serve/client.h"

#include <gtest/gtest.h>
#include <httplib.h>

#include <chrono>
#include <functional>

namespace pentad::testing {
namespace {

Reply Exchange(const Client& client, const std::function<httplib::Result(httplib::Client&)>& send) {
  httplib::Client connection("127.0.0.1", client.port);
  connection.set_read_timeout(
      std::chrono::milliseconds(static_cast<int64_t>(client.patience_seconds * 1000)));
  if (!client.key.empty()) connection.set_bearer_token_auth(client.key);
  const httplib::Result result = send(connection);
  return result ? Reply{result->status, result->body} : Reply();
}

}  // namespace

std::vector<nlohmann::json> Reply::Events() const {
  constexpr std::string_view kPrefix = "data: ";
  std::vector<nlohmann::json> events;
  std::string_view rest = body;
  for (; rest.starts_with("data: {"); rest.remove_prefix(rest.find("\n\n") + 2)) {
    events.push_back(
        nlohmann::json::parse(rest.substr(kPrefix.size(), rest.find("\n\n") - kPrefix.size())));
  }
  EXPECT_EQ(rest, "data: [DONE]\n\n");
  return events;
}

Reply Client::Get(const std::string& path) const {
  return Exchange(*this, [&](httplib::Client& connection) { return connection.Get(path); });
}

Reply Client::Post(const std::string& path, const nlohmann::json& body) const {
  return PostText(path, body.dump());
}

Reply Client::PostText(const std::string& path, const std::string& body) const {
  // What curl -d says, whatever it sends.
  return Exchange(*this, [&](httplib::Client& connection) {
    return connection.Post(path, body, "application/x-www-form-urlencoded");
  });
}

Reply Client::PostInChunks(const std::string& path, const std::string& body) const {
  const httplib::ContentProviderWithoutLength provide = [&](size_t, httplib::DataSink& sink) {
    sink.write(body.data(), body.size());
    sink.done();
    return true;
  };
  return Exchange(*this, [&](httplib::Client& connection) {
    return connection.Post(path, provide, "application/json");
  });
}

double Client::Metric(const std::string& name) const {
  const std::string text = Get("/metrics").body, start = "\npentad_" + name + ' ';
  const size_t found = text.find(start);
  return found == std::string::npos ? -1 : std::stod(text.substr(found + start.size()));
}

}  // namespace pentad::testing
