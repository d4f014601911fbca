#include "io/xml_parser.h"

#include <expat.h>

#include <algorithm>
#include <new>

#include "base/error.h"
#include "io/limits.h"
#include "text/unicode.h"

namespace pentad::io {
namespace {

std::string_view LocalName(std::string_view name) { return name.substr(name.rfind(':') + 1); }

}  // namespace

std::string XmlParser::Attributes::Get(std::string_view name, std::string_view other_name) const {
  for (const char** pair = pairs_; *pair != nullptr; pair += 2) {
    if (LocalName(pair[0]) == name || LocalName(pair[0]) == other_name) return pair[1];
  }
  return "";
}

// The lines are UTF-8 by now, since their reader has heeded the declaration.
XmlParser::XmlParser(LineReader& lines, Handler& handler) : XmlParser("", handler) {
  lines_ = &lines;
}

XmlParser::XmlParser(std::string name, Handler& handler)
    : name_(std::move(name)), handler_(handler), expat_(XML_ParserCreate("UTF-8"), XML_ParserFree) {
  if (!expat_) throw std::bad_alloc();
  XML_SetUserData(expat_.get(), this);
  SetCallbacks();
}

template <typename Action>
void XmlParser::Call(void* parser, const Action& action) {
  auto& self = *static_cast<XmlParser*>(parser);
  if (self.failure_) return;
  self.bytes_since_event_ = 0;
  try {
    action(self);
  } catch (...) {
    self.failure_ = std::current_exception();
    XML_StopParser(self.expat_.get(), XML_FALSE);
  }
}

void XmlParser::SetCallbacks() {
  XML_SetStartElementHandler(expat_.get(), [](void* parser, const char* name, const char** pairs) {
    Call(parser, [&](XmlParser& self) {
      if (self.open_.size() == kDeepestNesting) {
        self.Refuse(
            fmt::format("elements are nested deeper than the limit of {}.", kDeepestNesting));
      }
      self.open_.emplace_back(LocalName(name));
      self.handler_.Start(self.open_, Attributes(pairs));
    });
  });
  XML_SetEndElementHandler(expat_.get(), [](void* parser, const char*) {
    Call(parser, [](XmlParser& self) {
      self.handler_.End(self.open_);
      self.open_.pop_back();
    });
  });
  XML_SetCharacterDataHandler(expat_.get(), [](void* parser, const char* text, int size) {
    Call(parser, [&](XmlParser& self) { self.handler_.Text(std::string_view(text, size)); });
  });
  static constexpr auto kRefuseEntity = [](void* parser, const char* name, int) {
    Call(parser, [&](XmlParser& self) {
      self.Refuse(fmt::format(
          "the entity '{:.40}' is not one of XML's own, and no other is expanded. Write its text "
          "in its place.",
          name));
    });
  };
  XML_SetSkippedEntityHandler(expat_.get(), kRefuseEntity);
  XML_SetEntityDeclHandler(
      expat_.get(), [](void* parser, const char* name, int, const char*, int, const char*,
                       const char*, const char*, const char*) { kRefuseEntity(parser, name, 0); });
}

bool XmlParser::ParseMore() {
  if (ended_) return false;
  // Expat scans an unfinished tag again with each stretch, so short ones would be slow.
  std::string stretch;
  for (std::string piece; !ended_ && stretch.size() < kMebibyte;) {
    ended_ = !lines_->NextPiece(piece);
    if (ended_) break;
    // Nothing may come before the declaration.
    if (!started_ && text::IsBlank(piece)) {
      ++blank_lines_above_;
      continue;
    }
    stretch.append(piece, started_ ? 0 : piece.find_first_not_of(" \t"));
    started_ = true;
  }
  if (!started_) return false;
  bytes_since_event_ += stretch.size();
  Parse(stretch, ended_);
  if (bytes_since_event_ > kMostXmlTagBytes) {
    Refuse(fmt::format("this tag or comment is longer than the limit of {} MiB.",
                       kMostXmlTagBytes / kMebibyte));
  }
  return true;
}

void XmlParser::Parse(std::string_view stretch, bool is_last) {
  if (XML_Parse(expat_.get(), stretch.data(), static_cast<int>(stretch.size()), is_last) !=
      XML_STATUS_OK) {
    if (failure_) std::rethrow_exception(failure_);
    Refuse(fmt::format("this is not valid XML: {}, at column {}. Mend it or export it again.",
                       XML_ErrorString(XML_GetErrorCode(expat_.get())),
                       XML_GetCurrentColumnNumber(expat_.get()) + 1));
  }
}

void XmlParser::ParseWhole(std::string_view text) {
  // Nothing may come before the declaration.
  skipped_bytes_ = std::min(text.find_first_not_of(" \t\r\n"), text.size());
  blank_lines_above_ = std::ranges::count(text.substr(0, skipped_bytes_), '\n');
  Parse(text.substr(skipped_bytes_), true);
}

std::pair<size_t, size_t> XmlParser::bytes_of_event() const {
  const size_t begin = skipped_bytes_ + XML_GetCurrentByteIndex(expat_.get());
  return {begin, begin + XML_GetCurrentByteCount(expat_.get())};
}

int64_t XmlParser::line() const {
  return blank_lines_above_ + static_cast<int64_t>(XML_GetCurrentLineNumber(expat_.get()));
}

void XmlParser::Refuse(const std::string& what) const {
  throw InputError("{}:{}: {}", lines_ != nullptr ? lines_->name() : name_, line(), what);
}

}  // namespace pentad::io
