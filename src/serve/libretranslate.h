#pragma once

#include "documents/document.h"
#include "serve/completion.h"

// LibreTranslate's protocol, which translators' tools speak.
namespace pentad::serve {

class TranslationRequest {
 public:
  // The body is JSON or a form. `check_key` is given its api_key before anything else is done.
  TranslationRequest(std::string_view body, const ServedModel& served,
                     const std::function<void(const std::string& key)>& check_key);

  const Order& order() const { return order_; }
  // Of the order's completion, once that is done.
  std::string Reply(const Completion& completion) const;

 private:
  // Empty if the beam had too few hypotheses.
  std::optional<std::string> TextOf(const Completion& completion, size_t text, size_t first_prompt,
                                    size_t rank) const;

  Order order_;
  bool is_list_ = false;
  size_t texts_ = 0, alternatives_ = 0;
  // For HTML, one for each text. The prompts are then their segments.
  std::vector<std::unique_ptr<documents::Document>> pages_;
};

std::string LanguagesReply(const ServedLanguages& languages);
// From an error in OpenAI's shape.
std::string AsTranslationError(const std::string& error_reply);

}  // namespace pentad::serve
