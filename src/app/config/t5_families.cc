#include "app/config/t5_families.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/config/vocabulary_settings.h"

namespace pentad::app {
namespace {

struct PublishedSize {
  const char* name;
  int64_t width, heads, head_size, mlp, encoder_layers, decoder_layers;
};
using PublishedSizes = std::vector<PublishedSize>;

struct Family {
  const char* prefix;
  PublishedSizes sizes;
  std::vector<Activation> activations;
  const char* vocabulary;
  int32_t extra_ids;
  int64_t vocab_size;
  std::vector<const char*> t5x_folders;
  bool tied = false, bias_per_layer = false, decoder_only = false;
};

std::vector<Family> Families() {
  const PublishedSizes first = {{"small", 512, 8, 64, 2048, 6, 6},
                                {"base", 768, 12, 64, 3072, 12, 12},
                                {"large", 1024, 16, 64, 4096, 24, 24},
                                {"3B", 1024, 32, 128, 16384, 24, 24},
                                {"11B", 1024, 128, 128, 65536, 24, 24}};
  const PublishedSizes later = {{"small", 512, 6, 64, 1024, 8, 8},
                                {"base", 768, 12, 64, 2048, 12, 12},
                                {"large", 1024, 16, 64, 2816, 24, 24},
                                {"xl", 2048, 32, 64, 5120, 24, 24},
                                {"xxl", 4096, 64, 64, 10240, 24, 24}};
  const PublishedSizes bytes = {{"small", 1472, 6, 64, 3584, 12, 4},
                                {"base", 1536, 12, 64, 3968, 18, 6},
                                {"large", 1536, 16, 64, 3840, 36, 12},
                                {"xl", 2560, 32, 64, 6720, 36, 12},
                                {"xxl", 4672, 64, 64, 12352, 36, 12}};
  const std::vector<Activation> gated = {Activation::kGeluTanh, Activation::kLinear};
  const char* const english = kT5VocabularyUrl;
  const char* const multilingual = "gs://t5-data/vocabs/mc4.250000.100extra/sentencepiece.model";
  return {{"t5-", first, {Activation::kRelu}, english, 100, 32128, {"t5/t5_1_0"}, true},
          {"t5-1.1-", later, gated, english, 100, 32128, {"t5/t5_1_1", "scalable_t5/t5_1_1"}},
          // T5X has this one file in each family's folder, though it is always a T5 1.1.
          {"t5-1.1-",
           {{"tiny", 8, 4, 3, 16, 2, 2}},
           gated,
           english,
           100,
           32128,
           {"t5/t5_1_0", "t5/t5_1_1", "t5/mt5", "t5/byt5"}},
          {"flan-t5-", later, gated, english, 100, 32128, {}},
          {"mt5-", later, gated, multilingual, 100, 250112, {"t5/mt5", "scalable_t5/mt5"}},
          {"umt5-",
           later,
           gated,
           "gs://t5-data/vocabs/umt5.256000/sentencepiece.model",
           300,
           256384,
           {},
           false,
           true},
          {"byt5-", bytes, gated, "", 125, 384, {"t5/byt5"}},
          {"",
           {{"ul2", 4096, 16, 256, 16384, 32, 32}},
           {Activation::kSilu, Activation::kLinear},
           english,
           100,
           32128,
           {}},
          {"decoder-only-",
           {later.begin() + 1, later.end()},
           gated,
           english,
           100,
           32128,
           {"decoder_only/models"},
           true,
           false,
           true}};
}

}  // namespace

const std::vector<T5Variant>& T5Variants() {
  static const std::vector<T5Variant> variants = [] {
    std::vector<T5Variant> all;
    for (const Family& family : Families()) {
      for (const PublishedSize& size : family.sizes) {
        std::string name = std::string(family.prefix) + size.name;
        std::ranges::replace(name, 'B', 'b');
        const models::T5Config config{
            .shape = {0, size.width, size.heads, size.head_size, size.mlp,
                      family.decoder_only ? 0 : size.encoder_layers, size.decoder_layers},
            .mlp_activations = family.activations,
            .tie_embeddings = family.tied,
            .scale_outputs = family.tied,
            .bias_per_layer = family.bias_per_layer};
        all.push_back({name, config, family.vocabulary, family.extra_ids, {}, family.vocab_size});
        for (const char* folder : family.t5x_folders) {
          all.back().t5x_files.push_back(fmt::format("t5x/examples/{}/{}.gin", folder, size.name));
        }
      }
    }
    return all;
  }();
  return variants;
}

}  // namespace pentad::app
