#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pentad::text {

// The ids that stand for no text. By default they are T5's.
struct SpecialIds {
  int32_t pad = 0;
  int32_t end = 1;
  int32_t unknown = 2;
  // What the decoder is given before its first target.
  int32_t decoder_start = 0;

  bool operator==(const SpecialIds&) const = default;
};

// What a model was trained to find around each text, such as "<s>" or the code of a language.
struct Frame {
  std::vector<int32_t> before_source = {}, before_target = {};
  // These follow the source's end token.
  std::vector<int32_t> after_source = {};
  // Whether a source has an end token at all. T5Gemma's template may leave it out.
  bool ends_source = true;
};

// Each is empty, a plain code such as "de", or a model's own, such as "deu_Latn".
struct Languages {
  std::string source = {}, target = {};

  bool operator==(const Languages&) const = default;
};

// The languages that a model reads and writes, in plain codes. A list is empty if it is not known.
struct LanguageRange {
  std::vector<std::string> sources = {}, targets = {};
};

// Maps text to token ids and back. Any number of threads may use one at once.
class Vocabulary {
 public:
  explicit Vocabulary(const SpecialIds& special = {}) : special_(special) {}
  virtual ~Vocabulary() = default;

  virtual int32_t size() const = 0;

  const SpecialIds& special() const { return special_; }

  const Frame& frame() const { return frame_; }
  // Those that it was made for, in the model's own codes.
  const Languages& languages() const { return languages_; }
  // Throws InputError if the model must be told a language that it has not been.
  virtual void RequireLanguages() const {}
  // Throws InputError if a source should start with the tag of its target language, as in
  // ">>fra<< Hello", and does not, or has one that it should not.
  virtual void RequireLanguageIn(std::string_view /*source*/) const {}
  // The ids of its language codes, in rising order.
  virtual std::vector<int32_t> language_ids() const { return {}; }
  virtual LanguageRange language_range() const { return {}; }
  // The code of the target language that a decoder is told by this id; empty if there is none.
  virtual std::string LanguageWithId(int32_t /*id*/) const { return ""; }
  // Whether it shows its model to be a translator.
  virtual bool translates() const { return false; }

  virtual int32_t sentinel_count() const { return 0; }

  // The id of <extra_id_{index}>. Throws InputError if there are too few sentinels.
  virtual int32_t SentinelId(int32_t index) const;

  // Adds neither the frame nor an end token. However long the text, it takes little more memory
  // than the ids.
  virtual std::vector<int32_t> Encode(std::string_view text) const = 0;

  // The same for text that the model writes. Only Marian's differs.
  virtual std::vector<int32_t> EncodeTarget(std::string_view text) const { return Encode(text); }

  // Of a target. It stops at the end token, and skips padding and the frame's tokens. An id outside
  // the vocabulary decodes as unknown, since a model may have more output rows than there are
  // tokens.
  std::string Decode(std::span<const int32_t> ids) const;

  // For ids that more will follow: the part of their text that those cannot change.
  virtual std::string DecodeStart(std::span<const int32_t> ids) const { return Decode(ids); }

  // A hash of the VocabularySpec that it was made from, which may be stored; 0 if there was none.
  uint64_t fingerprint() const { return fingerprint_; }
  void set_fingerprint(uint64_t fingerprint) { fingerprint_ = fingerprint; }

 protected:
  SpecialIds special_;
  Frame frame_;
  Languages languages_;

 private:
  // Every id is in range, and none is padding or the end token.
  virtual std::string DecodeChecked(const std::vector<int32_t>& ids) const = 0;

  uint64_t fingerprint_ = 0;
};

}  // namespace pentad::text
