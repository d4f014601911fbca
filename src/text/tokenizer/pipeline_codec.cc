// The classes that transformers builds on the tokenizers library.

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "text/piece_table.h"
#include "text/tokenizer/bpe.h"
#include "text/tokenizer/byte_level.h"
#include "text/tokenizer/codec.h"
#include "text/tokenizer/unigram.h"
#include "text/unicode.h"

namespace pentad::text {
namespace {

// The pieces of one character, which BPE starts from.
class CharacterPieces {
 public:
  explicit CharacterPieces(const TokenizerData& data) {
    for (int32_t id = 0; id < data.piece_count; ++id) {
      std::string_view rest = data.tokens[id];
      if (rest.empty()) continue;
      const char32_t character = TakeCharacter(rest);
      if (!rest.empty()) continue;
      ids_.resize(std::max<size_t>(ids_.size(), character + 1), -1);
      ids_[character] = id;
    }
  }

  // -1 if there is none.
  int32_t IdOf(char32_t character) const { return character < ids_.size() ? ids_[character] : -1; }

 private:
  std::vector<int32_t> ids_;
};

// A run of unknown characters in the word that began at `start` is one id.
void AppendUnknown(int32_t unknown, size_t start, std::vector<int32_t>& ids) {
  if (ids.size() == start || ids.back() != unknown) ids.push_back(unknown);
}

// BART's.
class ByteLevelCodec final : public Codec {
 public:
  explicit ByteLevelCodec(TokenizerData data)
      : Codec(std::move(data)), alphabet_(data_), bpe_(data_.tokens, data_.merges) {}

 private:
  void AppendStretch(std::string_view text, Side /*side*/,
                     std::vector<int32_t>& ids) const override {
    std::string spaced;
    if (data_.adds_prefix_space && text[0] != ' ') text = spaced = " " + std::string(text);
    Bpe::Workspace work;
    while (!text.empty()) {
      const size_t start = ids.size(), length = LengthOfByteLevelWord(text);
      for (const char byte : text.substr(0, length)) {
        if (const int32_t id = alphabet_.IdOf(SignOfByte(byte)); id >= 0) ids.push_back(id);
      }
      bpe_.MergeWord(ids, start, work);
      text.remove_prefix(length);
    }
  }

  // An added token is not spelt in the signs for bytes, though transformers reads "ö" as one.
  std::string Joined(std::span<const int32_t> ids, Side side) const override {
    std::string bytes;
    for (const int32_t id : ids) {
      if (id < data_.piece_count) {
        AppendBytesOfPiece(TextOf(id, side), bytes);
      } else {
        bytes += TextOf(id, side);
      }
    }
    return MendedUtf8(bytes);
  }

  CharacterPieces alphabet_;
  Bpe bpe_;
};

// Those of mBART, NLLB and Pegasus. Every word starts with the mark of a space.
class MarkedWordCodec final : public Codec {
 public:
  explicit MarkedWordCodec(TokenizerData data) : Codec(std::move(data)) {
    if (data_.scores.empty()) {
      merging_.emplace(Merging{CharacterPieces(data_), Bpe(data_.tokens, data_.merges)});
    } else {
      unigram_.emplace(data_.tokens, data_.scores, data_.unknown, data_.spelled);
    }
  }

 private:
  struct Merging {
    CharacterPieces alphabet;
    Bpe bpe;
  };
  struct Workspace {
    Bpe::Workspace bpe;
    Unigram::Workspace unigram;
  };

  void AppendWord(std::string_view word, std::vector<int32_t>& ids, Workspace& work) const {
    if (unigram_) unigram_->AppendWord(word, ids, work.unigram);
    if (!merging_) return;
    const size_t start = ids.size();
    while (!word.empty()) {
      if (const int32_t id = merging_->alphabet.IdOf(TakeCharacter(word)); id >= 0) {
        ids.push_back(id);
      } else {
        AppendUnknown(data_.unknown, start, ids);
      }
    }
    merging_->bpe.MergeWord(ids, start, work.bpe);
  }

  void AppendStretch(std::string_view text, Side /*side*/,
                     std::vector<int32_t>& ids) const override {
    const bool drops_white_space = data_.kind == TokenizerClass::kMbart25;
    Workspace work;
    std::string word;
    while (!text.empty()) {
      const char32_t character = TakeCharacter(text);
      const bool is_dropped = drops_white_space && IsWhiteSpace(character);
      const bool is_mark = character == ' ' || character == U'\u2581';
      if (is_dropped || is_mark) {
        AppendWord(word, ids, work);
        word.clear();
      }
      if (is_dropped) continue;
      if (word.empty()) word = kSpacePiece;
      if (!is_mark) AppendUtf8(character, word);
    }
    AppendWord(word, ids, work);
  }

  std::string Joined(std::span<const int32_t> ids, Side side) const override {
    std::string text;
    for (size_t i = 0; i < ids.size(); ++i)
      text += WithAllReplaced(TextOf(ids[i], side), kSpacePiece, i == 0 ? "" : " ");
    return text;
  }

  // It has one of these.
  std::optional<Merging> merging_;
  std::optional<Unigram> unigram_;
};

// Gemma's. A character that is no piece becomes its bytes, which are pieces such as "<0xE2>".
class ByteFallbackCodec final : public Codec {
 public:
  explicit ByteFallbackCodec(TokenizerData data)
      : Codec(std::move(data)), alphabet_(data_), bpe_(data_.tokens, data_.merges) {
    std::unordered_map<std::string, unsigned char> named;
    for (int byte = 0; byte < 256; ++byte) named[fmt::format("<0x{:02X}>", byte)] = byte;
    byte_ids_.fill(-1);
    for (int32_t id = 0; id < data_.piece_count; ++id) {
      if (!data_.tokens[id].starts_with("<0x") || !named.contains(data_.tokens[id])) continue;
      bytes_[id] = named[data_.tokens[id]];
      byte_ids_[bytes_[id]] = id;
    }
  }

 private:
  void AppendStretch(std::string_view text, Side /*side*/,
                     std::vector<int32_t>& ids) const override {
    const size_t start = ids.size();
    while (!text.empty()) {
      const char* const first = text.data();
      const int32_t id = alphabet_.IdOf(TakeCharacter(text));
      const std::string_view bytes(first, text.data());
      if (id >= 0) {
        ids.push_back(id);
      } else if (std::ranges::all_of(bytes, [&](uint8_t byte) { return byte_ids_[byte] >= 0; })) {
        for (const uint8_t byte : bytes) ids.push_back(byte_ids_[byte]);
      } else {
        AppendUnknown(data_.unknown, start, ids);
      }
    }
    Bpe::Workspace work;
    bpe_.MergeWord(ids, start, work);
  }

  // If a run of bytes is not UTF-8, every byte of it becomes U+FFFD.
  std::string Joined(std::span<const int32_t> ids, Side side) const override {
    std::string text, run;
    const auto end_run = [&] {
      text +=
          IsValidUtf8(run) ? run : EncodeUtf8(std::u32string(run.size(), kReplacementCharacter));
      run.clear();
    };
    for (const int32_t id : ids) {
      if (const auto byte = bytes_.find(id); byte != bytes_.end()) {
        run += static_cast<char>(byte->second);
      } else {
        end_run();
        text += WithAllReplaced(TextOf(id, side), kSpacePiece, " ");
      }
    }
    end_run();
    return text;
  }

  CharacterPieces alphabet_;
  Bpe bpe_;
  std::array<int32_t, 256> byte_ids_;
  std::unordered_map<int32_t, unsigned char> bytes_;
};

}  // namespace

std::unique_ptr<Codec> MakePipelineCodec(TokenizerData data) {
  if (data.kind == TokenizerClass::kBart) return std::make_unique<ByteLevelCodec>(std::move(data));
  if (data.kind == TokenizerClass::kGemma)
    return std::make_unique<ByteFallbackCodec>(std::move(data));
  return std::make_unique<MarkedWordCodec>(std::move(data));
}

}  // namespace pentad::text
