#include "text/tokenizer/codec.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "text/piece_table.h"
#include "text/tokenizer/extension.h"
#include "text/unicode.h"

namespace pentad::text {
namespace {

std::string WithRunsOfSpacesAs(std::string_view text, std::string_view to) {
  std::string replaced;
  for (size_t at = 0; (at = text.find("  ")) != std::string_view::npos;
       text.remove_prefix(std::min(text.find_first_not_of(' ', at), text.size()))) {
    replaced.append(text.substr(0, at)).append(to);
  }
  return replaced.append(text);
}

std::string_view WithoutFinalWhiteSpace(std::string_view text) {
  while (!text.empty()) {
    const size_t start = StartOfCharacter(text, text.size() - 1);
    if (std::string_view last = text.substr(start); !IsWhiteSpace(TakeCharacter(last))) break;
    text = text.substr(0, start);
  }
  return text;
}

std::string WithSpacesCleanedUp(std::string text) {
  for (const std::string_view spaced :
       {" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"}) {
    text = WithAllReplaced(text, spaced, TrimSpace(spaced));
  }
  return text;
}

template <typename Action>
auto BlamingBundle(std::string_view name, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError("{} is damaged or not a tokenizer: {}. Copy or download it again.", name,
                     error.what());
  }
}

std::shared_ptr<const Codec> MakeCodec(const VocabularySpec& spec, std::string_view name) {
  TokenizerData data = BlamingBundle(name, [&] { return ParseBundle(spec.model); });
  Extend(data, spec, name);
  const auto make = data.traits().splitting == Splitting::kSentencePiece ? MakeSentencePieceCodec
                                                                         : MakePipelineCodec;
  return BlamingBundle(name, [&] { return make(std::move(data)); });
}

}  // namespace

std::string WithAllReplaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string replaced;
  for (size_t at = 0; (at = text.find(from)) != std::string_view::npos;
       text.remove_prefix(at + from.size())) {
    replaced.append(text.substr(0, at)).append(to);
  }
  return replaced.append(text);
}

Codec::Codec(TokenizerData data) : data_(std::move(data)), map_(data_.character_map) {
  for (const auto& [id, token] : data_.whole_tokens) {
    const std::string& text = data_.tokens[id];
    if (token.special && data_.traits().frames_languages() && HasShapeOfCode(data_.kind, text))
      language_codes_.push_back({text, id});
    if (data_.spelled.contains(id)) continue;
    if (!token.options.normalized) {
      raw_tokens_.Add(text, id, token.options);
    } else if (const std::string normalized = Normalized(text); !normalized.empty()) {
      normalized_tokens_.Add(normalized, id, token.options);
    }
  }
  if (data_.kind != TokenizerClass::kMarian) return;
  for (int32_t id = 0; id < std::ssize(data_.tokens); ++id) {
    if (HasShapeOfCode(data_.kind, data_.tokens[id]))
      language_codes_.push_back({data_.tokens[id], id});
  }
}

std::string Codec::Normalized(std::string_view text) const {
  using enum TokenizerClass;
  switch (data_.kind) {
    case kMbart25:
      return WithRunsOfSpacesAs(WithoutFinalWhiteSpace(map_.Apply(text)), kSpacePiece);
    case kMbart50:
      return WithRunsOfSpacesAs(WithoutFinalWhiteSpace(map_.Apply(text)), " ");
    case kNllb:
      return map_.empty() ? std::string(text) : WithRunsOfSpacesAs(map_.Apply(text), " ");
    case kPegasus:
      return WithRunsOfSpacesAs(map_.empty() ? WithAllReplaced(text, "\n", " ") : map_.Apply(text),
                                " ");
    case kGemma:
      return WithAllReplaced(text, " ", kSpacePiece);
    default:
      return std::string(text);
  }
}

std::vector<int32_t> Codec::Encode(std::string_view text, Side side) const {
  std::string mended;
  if (!IsValidUtf8(text)) text = mended = EncodeUtf8(DecodeUtf8(text));
  std::vector<int32_t> ids;
  const auto append_token = [&](const TokenFinder::Match& token) { ids.push_back(token.id); };
  const auto append_normalized = [&](std::string_view stretch) {
    if (!stretch.empty()) AppendStretch(stretch, side, ids);
  };
  const auto append_raw = [&](std::string_view stretch) {
    normalized_tokens_.Split(Normalized(stretch), append_normalized, append_token);
  };
  raw_tokens_.Split(text, append_raw, append_token);
  return ids;
}

const std::string& Codec::TextOf(int32_t id, Side side) const {
  const bool is_apart =
      side == Side::kTarget && !data_.target_tokens.empty() && !data_.whole_tokens.contains(id);
  const std::vector<std::string>& tokens = is_apart ? data_.target_tokens : data_.tokens;
  return id < std::ssize(tokens) && !tokens[id].empty() ? tokens[id] : data_.tokens[data_.unknown];
}

std::string Codec::Decode(std::span<const int32_t> ids, Side side) const {
  std::vector<int32_t> shown;
  for (const int32_t id : ids) {
    const auto whole = data_.whole_tokens.find(id);
    if (id == data_.unknown || whole == data_.whole_tokens.end() || !whole->second.special)
      shown.push_back(id);
  }
  return data_.cleans_up_spaces ? WithSpacesCleanedUp(Joined(shown, side)) : Joined(shown, side);
}

std::shared_ptr<const Codec> SharedCodec(const VocabularySpec& spec, uint64_t hash,
                                         std::string_view name) {
  // Enough for a vocabulary before and after it gains tokens.
  constexpr size_t kMostKept = 2;
  using Entry = std::pair<uint64_t, std::shared_ptr<const Codec>>;
  static std::mutex mutex;
  static std::list<Entry> recent;
  const std::lock_guard lock(mutex);
  const auto found = std::ranges::find(recent, hash, &Entry::first);
  if (found != recent.end()) {
    recent.splice(recent.begin(), recent, found);
  } else {
    recent.emplace_front(hash, MakeCodec(spec, name));
    if (recent.size() > kMostKept) recent.pop_back();
  }
  return recent.front().second;
}

std::shared_ptr<const Codec> SharedCodec(const VocabularySpec& spec, std::string_view name) {
  return SharedCodec(spec, HashOfTokens(spec), name);
}

}  // namespace pentad::text
