#include "text/vocabulary.h"

#include <sentencepiece_processor.h>

#include "base/error.h"
#include "text/unicode.h"

namespace pentad::text {
namespace {

uint64_t TakeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

// A model cut short between two pieces is still a valid protocol buffer. What gives it away is the
// lack of the normaliser's settings, which follow the pieces.
bool ReachesNormalizerSpec(std::string_view bytes) {
  constexpr uint64_t kNormalizerSpecTag = 3 << 3 | 2;
  while (!bytes.empty()) {
    if (TakeVarint(bytes) == kNormalizerSpecTag) return true;
    const uint64_t length = TakeVarint(bytes);
    if (length > bytes.size()) break;
    bytes.remove_prefix(length);
  }
  return false;
}

class SentencePieceVocabulary final : public Vocabulary {
 public:
  SentencePieceVocabulary(std::string_view bytes, std::string_view name) {
    if (!ReachesNormalizerSpec(bytes) || !processor_.LoadFromSerializedProto(bytes).ok()) {
      throw InputError(
          "{} is not a SentencePiece model, or it is damaged or cut short. Give the .model file "
          "(not the .vocab list), or copy it again.",
          name);
    }
    if (processor_.pad_id() != kPadId || processor_.eos_id() != kEosId ||
        processor_.unk_id() != kUnknownId) {
      throw InputError(
          "{} has the special ids pad={}, eos={}, unk={}, but they must be {}, {} and {}, as in "
          "T5. Train it with --pad_id={} --eos_id={} --unk_id={} --bos_id=-1.",
          name, processor_.pad_id(), processor_.eos_id(), processor_.unk_id(), kPadId, kEosId,
          kUnknownId, kPadId, kEosId, kUnknownId);
    }
  }

  int32_t size() const override { return processor_.GetPieceSize(); }

  std::vector<int32_t> Encode(std::string_view text) const override {
    std::vector<int32_t> ids;
    const auto status = processor_.Encode(ToNfc(std::string(text)), &ids);
    if (!status.ok()) throw Error("SentencePiece cannot encode a text: {}", status.ToString());
    return ids;
  }

 private:
  std::string DecodeChecked(const std::vector<int32_t>& ids) const override {
    std::string text;
    const auto status = processor_.Decode(ids, &text);
    if (!status.ok()) throw Error("SentencePiece cannot decode ids: {}", status.ToString());
    return text;
  }

  sentencepiece::SentencePieceProcessor processor_;
};

}  // namespace

int32_t Vocabulary::SentinelId(int32_t index) const { return size() - 1 - index; }

std::string Vocabulary::Decode(std::span<const int32_t> ids) const {
  std::vector<int32_t> checked;
  for (const int32_t id : ids) {
    if (id == kEosId) break;
    if (id != kPadId) checked.push_back(id > 0 && id < size() ? id : kUnknownId);
  }
  return DecodeChecked(checked);
}

std::unique_ptr<Vocabulary> LoadSentencePiece(std::string_view bytes, std::string_view name) {
  return std::make_unique<SentencePieceVocabulary>(bytes, name);
}

}  // namespace pentad::text
