#include <algorithm>

#include "base/error.h"
#include "base/wording.h"
#include "decode/passage.h"
#include "text/languages.h"
#include "text/unicode.h"

namespace pentad::decode {
namespace {

bool LacksCharacter(const text::Vocabulary& vocabulary, char32_t character) {
  std::string text;
  text::AppendUtf8(character, text);
  const std::vector<int32_t> ids = vocabulary.Encode(text);
  // A normaliser would make 106 of 10⁶.
  if (documents::IsSign(character) && vocabulary.Decode(ids) != text) return true;
  // A vocabulary that falls back on bytes did not meet the character often enough to learn it.
  return ids.empty() || std::ranges::count(ids, vocabulary.special().unknown) > 0 ||
         (character >= 0x80 && vocabulary.Decode(std::span(ids).last(1)) == "\xef\xbf\xbd");
}

// Marian's ">>fra<<" or MADLAD's "<2de>", with the space after it.
size_t LanguageTagLength(std::string_view input) {
  constexpr size_t kLongestTag = 24;
  const auto [opening, closing] =
      input.starts_with(text::kMarianTag.open) ? text::kMarianTag : text::kMadladTag;
  const size_t end = input.substr(0, std::min(kLongestTag, input.find(' '))).find(closing, 4);
  if (!input.starts_with(opening) || end == std::string_view::npos) return 0;
  return end + closing.size() + (input.substr(end + closing.size()).starts_with(' ') ? 1 : 0);
}

std::vector<int32_t> StartOfTargets(const text::Vocabulary& vocabulary,
                                    const TextOptions& options) {
  const std::vector<int32_t>& own = vocabulary.frame().before_target;
  if (!options.first_id || (!own.empty() && !vocabulary.languages().target.empty())) return own;
  if (*options.first_id >= vocabulary.size())
    throw InputError("outputs are to start with the id {}, but the vocabulary has only {}",
                     *options.first_id, vocabulary.size());
  return *options.first_id < 0 ? std::vector<int32_t>()
                               : std::vector{static_cast<int32_t>(*options.first_id)};
}

}  // namespace

size_t TranslationPromptLength(std::string_view input) {
  constexpr size_t kLongest = 80, kMostWords = 8;
  const size_t colon = input.substr(0, kLongest).find(':');
  if (colon == std::string_view::npos) return 0;
  const std::string words = text::EncodeUtf8(
      documents::Lowered(text::DecodeUtf8(text::TrimSpace(input.substr(0, colon)))));
  const auto has = [&](std::string_view part) {
    return words.find(part) != std::string_view::npos;
  };
  const bool is_prompt = words.starts_with("translate ") && (has(" to ") || has(" into ")) &&
                         std::cmp_less(std::ranges::count(words, ' '), kMostWords);
  return is_prompt ? colon + (input.substr(colon + 1).starts_with(' ') ? 2 : 1) : 0;
}

PassageMaker::PassageMaker(const text::Vocabulary& vocabulary, GeneratorOptions options)
    : vocabulary_(vocabulary),
      options_(std::move(options)),
      start_(StartOfTargets(vocabulary, options_.text)),
      prefix_(TokensToWrite(options_.text.prefix, "prefix")) {
  options_.special = vocabulary.special();
  Steering& steering = options_.search.steering;
  for (const std::string& text : options_.text.banned)
    steering.banned.push_back(TokensToWrite(text, "banned text"));
  for (const std::vector<int32_t>& run : steering.banned) {
    if (run.empty()) throw InputError("a banned text is empty");
    if (const int32_t id = std::ranges::max(run); id >= vocabulary.size())
      throw InputError("the id {} is banned, but the vocabulary has only {}", id,
                       vocabulary.size());
  }
  if (!prefix_.empty() && std::ssize(start_) + std::ssize(prefix_) >= options_.limits.target)
    throw InputError("the prefix has {} tokens, and leaves no room in an output of {}.",
                     prefix_.size(), options_.limits.target);
  if (options_.text.raw) return;
  if (!options_.text.labels.empty()) SteerToLabels();
  steering.banned.push_back({options_.special.unknown});
  // Marian's padding is a row of zeros, which it was never taught to avoid.
  const std::vector<int32_t> padding = {options_.special.pad};
  if (vocabulary.translates() && std::ranges::count(steering.banned, padding) == 0)
    steering.banned.push_back(padding);
  steering.vocabulary_size = vocabulary.size();
  for (char32_t character = '!'; character < 0x7f; ++character)
    lacks_ascii_[character] = LacksCharacter(vocabulary, character);
}

std::vector<int32_t> PassageMaker::TokensToWrite(const std::string& text,
                                                 std::string_view role) const {
  std::vector<int32_t> ids = vocabulary_.EncodeTarget(text);
  if (std::ranges::count(ids, vocabulary_.special().unknown) > 0)
    throw InputError("the {} '{}' has a character that the model cannot write", role, text);
  return ids;
}

// A beam that holds every label gives each its exact probability.
void PassageMaker::SteerToLabels() {
  if (!prefix_.empty()) throw InputError("a model with labels takes no prefix, except with --raw");
  SearchOptions& search = options_.search;
  search.steering = {};
  for (const std::string& label : options_.text.labels)
    std::ranges::copy(vocabulary_.EncodeTarget(label),
                      std::back_inserter(search.steering.labels.emplace_back(start_)));
  if (search.method == SearchOptions::Method::kSample) return;
  search = {
      .beam = std::ssize(search.steering.labels), .length_penalty = 0, .steering = search.steering};
}

bool PassageMaker::Lacks(char32_t character) const {
  if (options_.text.reads_bytes) return false;
  return character < 0x80 ? lacks_ascii_[character] : LacksCharacter(vocabulary_, character);
}

Passage PassageMaker::Make(const std::string& input, int64_t id, std::optional<int64_t> most_tokens,
                           const TermFinder& terms) const {
  const TextOptions& options = options_.text;
  Passage passage(*this);
  if (text::IsBlank(input)) return passage;

  try {
    vocabulary_.RequireLanguageIn(input);
  } catch (const InputError& error) {
    passage.refusal_ = error.what();
    return passage;
  }

  std::string_view text = input, after;
  if (text.size() >= options.before.size() + options.after.size() &&
      text.starts_with(options.before) && text.ends_with(options.after)) {
    after = options.after;
    text = text.substr(options.before.size(), text.size() - options.before.size() - after.size());
  }
  text.remove_prefix(vocabulary_.translates() ? LanguageTagLength(text)
                     : options.finds_prompts  ? TranslationPromptLength(text)
                                              : 0);
  const std::string_view prompt(input.data(), text.data());
  passage.is_split_ =
      !options.raw && options.labels.empty() &&
      options.by_sentence.value_or(vocabulary_.translates() || TranslationPromptLength(prompt) > 0);
  const bool limits_whole = !passage.is_split_ || !options.limits_each_sentence;
  passage.most_tokens_ = most_tokens || !limits_whole ? most_tokens : options.most_tokens;
  if (passage.is_split_) {
    // Old examples end their inputs so, and every request ends with that token anyway.
    if (text.ends_with("</s>") && text.find("<s>") == std::string_view::npos)
      text = text.substr(0, text.substr(0, text.size() - 4).find_last_not_of(' ') + 1);
    AddSentences(prompt, text, after, id, terms, passage);
  } else {
    passage.input_ = input;
    AddRequest(input, id, passage);
  }
  if (!passage.refusal_.empty()) passage.requests.clear();
  return passage;
}

Passage PassageMaker::Make(Request request) const {
  Passage passage(*this);
  request.start = start_;
  request.prefix = prefix_;
  passage.requests.push_back(std::move(request));
  return passage;
}

bool PassageMaker::Knows(documents::Text text) const {
  return std::ranges::none_of(
      text, [this](char32_t character) { return character != ' ' && Lacks(character); });
}

void PassageMaker::AddSentences(std::string_view prompt, std::string_view text,
                                std::string_view after, int64_t id, const TermFinder& terms,
                                Passage& passage) const {
  const std::u32string source = text::DecodeUtf8(text);
  std::u32string translations;
  if (terms) {
    for (const documents::Glossary::Use& use : terms(source))
      translations += use.translation + U' ';
  }
  passage.masked_ = documents::MaskText(
      source, [this](char32_t character) { return Lacks(character); }, translations);
  if (terms) passage.RequireTerms(terms);
  passage.prompt_ = prompt;
  passage.after_ = after;
  for (const Passage::Part& part : passage.masked_.parts) {
    // Each sentence has samples of its own.
    const uint64_t own_id = id + (uint64_t{passage.requests.size()} << 44);
    AddRequest(fmt::format("{}{}{}", prompt, text::EncodeUtf8(part.sentence.text()), after),
               static_cast<int64_t>(own_id), passage);
  }
}

void PassageMaker::AddRequest(const std::string& input, int64_t id, Passage& passage) const {
  const data::LengthLimits& limits = options_.limits;
  Request request{.inputs = vocabulary_.Encode(input),
                  .max_length = limits.target,
                  .id = id,
                  .start = start_,
                  .decoder_start = options_.special.decoder_start};
  const int64_t cut = data::FrameSource(request.inputs, limits.source, vocabulary_);
  passage.source_tokens_cut_ += cut;
  if (cut > 0 && !options_.text.truncates) {
    passage.refusal_ = fmt::format(
        "it has {} tokens, and the limit is {}. --truncate shortens it{}.",
        WithCommas(limits.source + cut), WithCommas(limits.source),
        limits.source == data::kLongestText ? ", and --max-source-length sets another limit" : "");
  }
  if (passage.requests.empty()) request.prefix = prefix_;
  if (const std::optional<int64_t> least = options_.text.least_room) {
    // Few languages take three times the tokens of another.
    constexpr int64_t kGrowth = 3, kRoomForSentence = 32;
    const int64_t grown = kGrowth * std::ssize(request.inputs) + std::ssize(request.prefix) +
                          options_.search.steering.min_length;
    request.max_length = std::min(
        limits.target, passage.is_split_ ? grown + kRoomForSentence : std::max(grown, *least));
  }
  if (passage.most_tokens_ && options_.search.steering.labels.empty()) {
    request.max_length =
        std::min(passage.is_split_ ? request.max_length : limits.target, *passage.most_tokens_);
  }
  passage.requests.push_back(std::move(request));
}

}  // namespace pentad::decode
