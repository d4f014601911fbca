#include "models/bart/architecture.h"
#include "models/t5/architecture.h"
#include "models/t5gemma/architecture.h"
#include "models/transformer/transformer.h"

namespace pentad::models {

const std::vector<Family>& Families() {
  static const std::vector<Family> families = {
      {.name = "transformer",
       .title = "Transformer",
       .group = "TransformerModel",
       .make = Boxed<Architecture>::Make<TransformerArchitecture>,
       .optimizer = "muon"},
      {.name = "t5",
       .title = "T5",
       .group = "T5Model",
       .make = Boxed<Architecture>::Make<T5Architecture>,
       .optimizer = "adafactor",
       .usual_vocab_size = 32128,
       .hf_types = {"t5", "mt5", "umt5"},
       .hf_tokenizer = text::VocabularySpec::Kind::kPieces},
      {.name = "bart",
       .title = "model of BART's family",
       .group = "BartModel",
       .make = Boxed<Architecture>::Make<BartArchitecture>,
       .hf_types = BartArchitecture::VariantNames()},
      {.name = "t5gemma",
       .title = "T5Gemma",
       .group = "T5GemmaModel",
       .make = Boxed<Architecture>::Make<T5GemmaArchitecture>,
       .hf_types = {"t5gemma"}}};
  return families;
}

}  // namespace pentad::models
