#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "documents/formats/formats.h"
#include "documents/formats/message_reader.h"
#include "io/limits.h"
#include "text/unicode.h"

namespace pentad::documents {
namespace {

void EscapeJson(Text line, size_t place, std::string& out) {
  // In ICU's messages, an apostrophe before a brace would quote it.
  const char32_t after = At(line, place + 1);
  if (line[place] == '\'' && (after == '{' || IsMark(after)) && IsLetter(At(line, place - 1)))
    return text::AppendUtf8(U'’', out);
  const std::string quoted = nlohmann::json(text::EncodeUtf8(line.substr(place, 1))).dump();
  out.append(quoted, 1, quoted.size() - 2);
}

// Nested objects whose strings are messages, as i18next, Vue, FormatJS, Flutter and Chrome keep
// them.
class JsonMessages : public Document {
 public:
  explicit JsonMessages(Source source) : Document(std::move(source)) {}

  std::vector<Entry> Entries() const override { return entries_; }

 private:
  using Json = nlohmann::json;
  struct Message {
    std::string name;  // Within its object.
    Entry entry;
    Range range;
  };

  void Parse() override {
    try {
      const auto limit_depth = [&](int depth, Json::parse_event_t, const Json&) {
        if (std::cmp_greater(depth, io::kDeepestNesting))
          Refuse(0, fmt::format("it is nested deeper than the limit of {}.", io::kDeepestNesting));
        return false;
      };
      const Json nothing = Json::parse(source(), limit_depth);
    } catch (const Json::exception& error) {
      const auto* const syntax = dynamic_cast<const Json::parse_error*>(&error);
      Refuse(syntax != nullptr ? syntax->byte - 1 : 0,
             "this is not valid JSON. Mend it, and remove any comment.");
    }
    if (Peek() != '{')
      Refuse(reached_,
             "this is not an object of messages. For records, use 'pentad infer --source-column'.");
    std::vector<Message> messages;
    ReadValue("", "", messages);
    for (Message& message : messages) {
      reached_ = message.range.begin;
      SegmentBuilder builder(EscapeJson);
      MessageReader(EscapeJson).Read(message.entry.text, builder);
      segments_.push_back(std::move(builder).Finish(message.range));
      entries_.push_back(std::move(message.entry));
    }
  }

  // From here on the syntax is known to be right, and only the places of strings are wanted.
  char Peek() { return source()[reached_ = source().find_first_not_of(" \t\r\n,:", reached_)]; }

  Range TakeString() {
    const size_t begin = ++reached_;
    for (; source()[reached_] != '"'; ++reached_) reached_ += source()[reached_] == '\\';
    return {begin, reached_++};
  }
  std::string Decoded(Range range) const {
    return Json::parse(Range{range.begin - 1, range.end + 1}.In(source()));
  }

  void ReadValue(const std::string& key, const std::string& name, std::vector<Message>& messages) {
    const char first = Peek();
    if (key.size() > io::kMostFieldNameBytes)
      Refuse(reached_, fmt::format("this key is longer than the limit of {} bytes.",
                                   io::kMostFieldNameBytes));
    if (first == '"') {
      const Range range = TakeString();
      return messages.push_back({name, {key, Decoded(range), LineAt(range.begin)}, range});
    }
    if (first != '{' && first != '[') {
      reached_ = source().find_first_of(",]}", reached_);
      return;
    }
    std::vector<Message> own;
    bool has_message = false;
    ++reached_;
    for (int64_t index = 0; Peek() != '}' && Peek() != ']'; ++index) {
      const std::string part = first == '{' ? Decoded(TakeString()) : std::to_string(index);
      has_message |=
          !key.empty() && (part == "message" || part == "defaultMessage") && Peek() == '"';
      const size_t before = own.size();
      ReadValue(key.empty() ? part : fmt::format("{}.{}", key, part), part, own);
      // Flutter's notes, and a schema's address.
      if (part.starts_with('@') || part == "$schema") own.resize(before);
      for (Message& message : std::span(own).subspan(before)) message.name = part;
    }
    ++reached_;
    for (Message& message : own) {
      // Beside a message, these two are for its translator.
      if (!has_message || (message.name != "description" && message.name != "placeholders") ||
          !DescribesMessages())
        messages.push_back(std::move(message));
    }
  }

  // Whether each key at the top holds an object with a message, as in Chrome's and FormatJS's
  // files.
  bool DescribesMessages() {
    if (!describes_messages_) {
      describes_messages_ = std::ranges::all_of(Json::parse(source()), [](const Json& value) {
        return value.is_object() && (value.contains("message") || value.contains("defaultMessage"));
      });
    }
    return *describes_messages_;
  }

  std::vector<Entry> entries_;
  std::optional<bool> describes_messages_;
};

}  // namespace

std::unique_ptr<Document> ParseJsonMessages(Source source) {
  return Parsed(std::make_unique<JsonMessages>(std::move(source)));
}

}  // namespace pentad::documents
