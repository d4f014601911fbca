#pragma once

#include <nlohmann/json.hpp>

#include "serve/completion.h"

// OpenAI's two shapes for the log-probabilities of a finished choice.
namespace pentad::serve {

nlohmann::ordered_json CompletionLogprobs(const Completion& completion, size_t choice);
nlohmann::ordered_json ChatLogprobs(const Completion& completion, size_t choice);

}  // namespace pentad::serve
