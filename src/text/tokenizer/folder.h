#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "text/tokenizer/bundle.h"
#include "text/vocabulary.h"

// The stages of reading a tokenizer's folder.
namespace pentad::text {

namespace file_name {
inline constexpr const char *kModelConfig = "config.json", *kConfig = "tokenizer_config.json",
                            *kSpecialTokens = "special_tokens_map.json",
                            *kAddedTokens = "added_tokens.json", *kTokenizer = "tokenizer.json",
                            *kChatTemplate = "chat_template.jinja", *kVocab = "vocab.json",
                            *kTargetVocab = "target_vocab.json", *kMerges = "merges.txt",
                            *kFairseqModel = "sentencepiece.bpe.model",
                            *kPegasusModel = "spiece.model", *kSourceModel = "source.spm",
                            *kTargetModel = "target.spm";
}  // namespace file_name

// The keys of the special tokens that have a role, in the order in which they are given ids.
inline constexpr const char* kTokenRoles[] = {"bos_token", "eos_token", "unk_token", "sep_token",
                                              "pad_token", "cls_token", "mask_token"};

// Where an export names a source language that its class would refuse as src_lang.
inline constexpr const char* kAddedSourceKey = "added_src_lang";

inline constexpr const char* kCleanUpBpeKey =
    "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output";

// Gives `read` a file of bounded size, and names the file in what `read` throws.
void ReadPartOfTokenizer(const std::filesystem::path& path,
                         const std::function<void(std::string& contents)>& read);

// For what is well formed, but asks for something that Pentad lacks. It holds a noun phrase.
struct UnsupportedFeature {
  std::string feature;
};

struct DeclaredToken {
  std::string text;
  // Absent if the file gave only the text.
  std::optional<WholeToken> whole = {};
};

// What the small files say.
struct FolderSettings {
  std::string class_name, model_type;
  std::optional<int32_t> rows, target_rows, pad, end, decoder_start;

  // By role. An empty text says that there is none.
  std::map<std::string, DeclaredToken> roles;
  std::optional<std::vector<std::string>> extra_special_tokens;
  std::map<int32_t, DeclaredToken> added_tokens;
  // Whether tokenizer_config.json lists them, in which case no other file's count.
  bool lists_added_tokens = false;

  Languages languages, marian_languages;
  bool separate_vocabs = false, adds_prefix_space = false;
  bool cleans_up_spaces = false, cleans_up_bpe_too = false;
  std::string m2m100_code_set;
  // Pegasus keeps the ids from 2 to this number + 1 for masks.
  int32_t pegasus_offset = 103;
  std::string kept = "{}";

  // The text of a role's token, or `otherwise` if no file mentions the role.
  std::string TokenFor(const std::string& role, std::string_view otherwise) const;
};

FolderSettings ReadFolderSettings(const std::filesystem::path& folder);

// Reads the pieces, merges, models and template that `data.kind` needs. An mBART that has no class
// turns out to be one or the other. tokenizer.json may add to `settings.added_tokens`.
void ReadPiecesOfFolder(const std::filesystem::path& folder, FolderSettings& settings,
                        TokenizerData& data);

}  // namespace pentad::text
