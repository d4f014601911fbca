#include "app/configurables.h"

#include <fmt/core.h>

namespace pentad::app {
namespace {

std::vector<gin::Configurable> AllConfigurables() {
  return {
      {kModel,
       {{"num_encoder_layers", "None", "Chosen if None."},
        {"num_decoder_layers", "None", "Chosen if None."},
        {"embed_size", "None", "The model's width. Chosen if None."},
        {"num_heads", "None", "Chosen if None."},
        {"head_size", "None", "The width over the heads if None."},
        {"mlp_size", "None", "Four times the width if None."},
        {"activation", "'relu'", "'relu' or 'gelu' (the tanh form)."},
        {"norm_position", "'pre'", "'pre': before each sublayer. 'post': after its residual."},
        {"tie_embeddings", "True", "One table for source, target and logits, or three."},
        {"relative_buckets", "0", "If not 0, self-attention also learns T5's bias by distance."},
        {"dropout_rate", "None", "Chosen if None."},
        {"label_smoothing", "0.1", "The share of a label spread over the whole vocabulary."}}},
      {kData,
       {{"train_files", "[]", "One tab-separated file, or aligned source and target files."},
        {"valid_files", "[]", "Likewise. If empty, pairs are held out of training."},
        {"source_column", "None", "A header name or a number from 1."},
        {"target_column", "None", "Likewise."},
        {"validation_size", "1000", "The most pairs to hold out; 0 for no validation."},
        {"max_source_length", "256", "In tokens, with the end token. Longer text is cut."},
        {"max_target_length", "256", "Likewise."},
        {"pack", "True", "Whether examples share rows. It changes no result."}}},
      {kVocabulary,
       {{"file", "None", "A SentencePiece model, or a Pentad model. Trained on the data if None."},
        {"size", "None", "The most pieces to train. Chosen if None."},
        {"algorithm", "'bpe'", "'bpe' or 'unigram'."}}},
      {kOptimizer,
       {{"beta1", "0.9", "How much of the gradient's mean is kept at each step."},
        {"beta2", "0.98", "Likewise for its square."},
        {"epsilon", "1e-9", "Added to the root of the mean square."},
        {"weight_decay", "0.01", "As in AdamW, not on biases or norms. 0 gives plain Adam."},
        {"clip_norm", "1.0",
         "The most that the norm of all gradients may be; None for no limit."}}},
      {kSchedule,
       {{"peak_learning_rate", "None", "Chosen if None."},
        {"warmup_steps", "None", "Chosen if None."},
        {"decay", "'linear'", "'linear' or 'cosine' to 0 at the end, 'rsqrt', or 'none'."},
        {"decay_share", "0.7", "The last share of the run, in which 'linear' and 'cosine' fall."}}},
      {kRun,
       {{"model_dir", "None", "Where checkpoints and logs go."},
        {"steps", "None", "The total for the directory. The first limit reached ends the run."},
        {"epochs", "None", "Likewise."},
        {"minutes", "None", "Likewise, preparation included. With no limit, steps are chosen."},
        {"stop_after", "None", "Save and stop at this step. It is not stored."},
        {"batch_size", "None", "Examples in a step. Chosen if None."},
        {"micro_batches", "1", "Parts that a step is computed in, to save memory."},
        {"seed", "0", "For the weights, the order of the data and dropout."},
        {"frozen", "[]", "Paths of parameters to leave as they are, such as 'encoder'."},
        {"log_every", "50", "Steps between lines of metrics.jsonl."},
        {"eval_every", "None", "Steps between validations. If None, each tenth of the run."},
        {"save_every", "None", "Steps between checkpoints."},
        {"save_minutes", "5", "The longest time between checkpoints; None for no limit."},
        {"keep_checkpoints", "3", "How many of the last to keep, beside the best. None keeps all."},
        {"patience", "None", "Stop after this many validations without improvement."},
        {"best_by", "'bleu'", "'bleu', 'chrf' or 'loss', on the validation data."}}},
      {kDecoding,
       {{"beam", "4", "1 is greedy. Validation during training is always greedy."},
        {"length_penalty", "0.6", "Scores are divided by ((5 + length) / 6) to this power."},
        {"batch_size", "64", "Sentences decoded at once. It changes no output."},
        {"max_length", "None", "The most tokens in an output. max_target_length if None."}}},
  };
}

}  // namespace

const gin::Registry& Configurables() {
  static const gin::Registry registry = [] {
    gin::Registry all;
    for (gin::Configurable& configurable : AllConfigurables()) all.Add(std::move(configurable));
    return all;
  }();
  return registry;
}

std::string SettingsReference() {
  std::string text;
  for (const gin::Configurable& configurable : AllConfigurables()) {
    text += fmt::format("{}### {}\n\n| Parameter | Default | Meaning |\n|---|---|---|\n",
                        text.empty() ? "" : "\n", configurable.name);
    for (const auto& [name, default_text, doc] : configurable.parameters) {
      text += fmt::format("| `{}` | `{}` | {} |\n", name, default_text.value_or(""), doc);
    }
  }
  return text;
}

}  // namespace pentad::app
