#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "serve/completion.h"
#include "serve/refusal.h"

// The JSON that clients get.
namespace pentad::serve {

std::string ErrorReply(const Refusal& refusal);
std::string ModelReply(const std::string& name, int64_t created);
std::string ModelListReply(const std::vector<std::string>& names, int64_t created);
// Of a completion that is done.
std::string GenerateReply(const Completion& completion);

// One event of a stream.
std::string ServerSentEvent(const std::string& data);

// OpenAI's completion object, whole or as a stream.
class CompletionReply {
 public:
  enum Api { kText, kChat };

  // The completion must outlive it.
  CompletionReply(const Completion& completion, std::string model, Api api);

  // Once the completion is done.
  std::string Whole() const;
  // Events for what is new since the last call; once the completion is done, the closing ones too.
  std::string NextEvents();

 private:
  struct Sent {
    size_t bytes = 0;
    bool finished = false;
  };

  const Completion& completion_;
  Api api_;
  std::string model_, id_;
  int64_t created_;
  std::vector<Sent> sent_;
  size_t opened_ = 0;
};

}  // namespace pentad::serve
