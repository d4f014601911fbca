#include "app/t5x/model.h"

#include <cmath>
#include <numbers>

#include "app/config/model_settings.h"
#include "app/config/settings.h"
#include "app/config/t5x_configurables.h"
#include "app/config/values.h"
#include "app/config/vocabulary_settings.h"
#include "optim/adam.h"
#include "optim/factor_schedule.h"
#include "optim/lion.h"

namespace pentad::app::t5x {
namespace {

bool IsDecoderOnly(const gin::Arguments& model) { return Is(model, "DecoderOnlyModel"); }

text::VocabularySpec ReadOneVocabulary(const gin::Value& reference) {
  const auto settings = reference.As<gin::Arguments>();
  text::VocabularySpec spec{text::VocabularySpec::Kind::kBytes, "", 0, {}};
  if (!Is(settings, "ByteVocabulary")) {
    spec = FetchSentencePiece(
        Expect(reference, "SentencePieceVocabulary").Get<std::string>("sentencepiece_model_file"));
  }
  spec.extra_ids += static_cast<int32_t>(settings["extra_ids"].AsInt(0, 1 << 16));
  return spec;
}

train::LossDivisor ReadDivisor(const gin::Value& factor) {
  using Divisor = train::LossDivisor;
  if (factor.kind() != gin::Expression::Kind::kString)
    return {Divisor::kConstant, OptionalPositive(factor).value_or(1)};
  return {factor.Choose<Divisor::Kind>({{"NUM_REAL_TARGET_TOKENS", Divisor::kRealTokens},
                                        {"NUM_TOTAL_TARGET_TOKENS", Divisor::kAllPositions},
                                        {"AVERAGE_PER_SEQUENCE", Divisor::kPerExample}})};
}

optim::FactorSchedule ReadFactorSchedule(const gin::Arguments& settings) {
  optim::FactorSchedule schedule;
  const auto factors = settings.Get<std::string>("factors");
  try {
    schedule.factors = optim::FactorSchedule::ParseFactors(factors);
  } catch (const InputError& error) {
    settings["factors"].Fail(error.what());
  }
  schedule.base_learning_rate = settings["base_learning_rate"].AsDouble(0);
  schedule.warmup_steps = settings["warmup_steps"].AsDouble(0);
  schedule.decay_factor = settings["decay_factor"].AsDouble(0);
  schedule.steps_per_decay = Positive(settings["steps_per_decay"]);
  schedule.steps_per_cycle = Positive(settings["steps_per_cycle"]);
  schedule.step_offset = settings["step_offset"].AsInt(0);
  schedule.min_learning_rate = settings["min_learning_rate"].AsDouble(0);
  return schedule;
}

std::function<double(int64_t)> ReadRate(const gin::Value& rate) {
  using Kind = gin::Expression::Kind;
  if (rate.kind() == Kind::kInt || rate.kind() == Kind::kFloat) {
    return [constant = rate.AsDouble(0)](int64_t) { return constant; };
  }
  if (const auto settings = rate.As<gin::Arguments>();
      Is(settings, "warmup_cosine_decay_schedule")) {
    const double first = settings["init_value"].AsDouble(0),
                 peak = settings["peak_value"].AsDouble(0);
    const double last = settings["end_value"].AsDouble(0),
                 warmup = settings["warmup_steps"].AsDouble(0);
    const double end = settings["decay_steps"].AsDouble(warmup + 1);
    return [=](int64_t step) {
      const auto t = static_cast<double>(step - 1);
      if (t < warmup) return first + (peak - first) * t / warmup;
      return last +
             (peak - last) *
                 (1 + std::cos(std::numbers::pi * std::min(1.0, (t - warmup) / (end - warmup)))) /
                 2;
    };
  }
  return [schedule = ReadFactorSchedule(Expect(rate, "create_learning_rate_scheduler"))](
             int64_t step) { return schedule.RateAt(step); };
}

void ReadOptaxChain(const gin::Value& chain, Optimization& result) {
  const std::vector<gin::Value> links = chain.Items();
  for (const gin::Value& link : links) {
    const auto settings = link.As<gin::Arguments>();
    const bool last = &link == &links.back(), first_of_two = links.size() == 2 && !last;
    if (first_of_two && Is(settings, "clip")) {
      result.trainer.clip_value = Positive(settings["max_delta"]);
    } else if (first_of_two && Is(settings, "clip_by_global_norm")) {
      result.trainer.clip_norm = Positive(settings["max_norm"]);
    } else if (last && Is(settings, "lion")) {
      result.optimizer = optim::MakeLion({Fraction(settings["b1"]), Fraction(settings["b2"]),
                                          settings["weight_decay"].AsDouble(0)});
    } else if (last && (Is(settings, "adam") || Is(settings, "adamw"))) {
      result.optimizer = optim::MakeAdam(
          {{Fraction(settings["b1"]), Fraction(settings["b2"]), Positive(settings["eps"])},
           Is(settings, "adamw") ? settings["weight_decay"].AsDouble(0) : 0,
           true});
    } else {
      break;
    }
    if (last) result.learning_rate = ReadRate(settings["learning_rate"]);
  }
  if (!result.optimizer)
    chain.Fail("Pentad runs only adam, adamw or lion, with at most one clip before it.");
}

}  // namespace

gin::Arguments Expect(const gin::Value& reference, std::string_view name) {
  auto arguments = reference.As<gin::Arguments>();
  if (!Is(arguments, name)) reference.Fail(fmt::format("it must refer to {}.", name));
  return arguments;
}

models::T5Config ReadNetwork(const gin::Arguments& model, const gin::Config& config) {
  const bool decoder_only = IsDecoderOnly(model);
  const gin::Arguments settings =
      Expect(Expect(model["module"], decoder_only ? "DecoderWrapper" : "Transformer")["config"],
             decoder_only ? "TransformerConfig" : "T5Config");
  const auto size = [&](std::string_view name, int64_t most = kLargestSize) {
    return settings[name].AsInt(1, most);
  };
  const bool tied = settings.Get<bool>("logits_via_embedding");
  return {
      .shape = {size("vocab_size"), size("emb_dim"), size("num_heads"), size("head_dim"),
                size("mlp_dim"), decoder_only ? 0 : size("num_encoder_layers", 1000),
                size(decoder_only ? "num_layers" : "num_decoder_layers", 1000)},
      .mlp_activations = ReadActivations(settings["mlp_activations"]),
      .tie_embeddings = tied,
      .scale_outputs = tied,
      .bias_per_layer = config.imports().contains(kScalableNetwork),
      .bidirectional_inputs = decoder_only && model.Get<bool>("inputs_bidirectional_attention"),
      .dropout_rate = Fraction(settings["dropout_rate"]),
      .label_smoothing = Fraction(model["label_smoothing"]),
      .z_loss = model["z_loss"].AsDouble(0),
      .rematerialize = !decoder_only && settings["remat_policy"].Choose<bool>(
                                            {{"none", false}, {"minimal", true}, {"full", true}})};
}

text::VocabularySpec ReadVocabulary(const gin::Arguments& model) {
  if (IsDecoderOnly(model)) return ReadOneVocabulary(model["vocabulary"]);
  text::VocabularySpec spec = ReadOneVocabulary(model["input_vocabulary"]);
  if (!text::SameVocabulary(spec, ReadOneVocabulary(model["output_vocabulary"]))) {
    model["output_vocabulary"].Fail(
        "it differs from input_vocabulary, and a T5 has one table for both.");
  }
  return spec;
}

Prediction ReadPrediction(const gin::Arguments& model) {
  const gin::Arguments call = model.Method("predict_batch_with_aux");
  Prediction prediction{{.beam = call["num_decodes"].AsInt(1, kWidestBeam)},
                        {},
                        call.Get<bool>("return_all_decodes")};
  decode::SearchOptions& search = prediction.search;
  if (const auto beam = model.Get<gin::Arguments>("decode_fn"); Is(beam, "beam_search")) {
    search.method = decode::SearchOptions::Method::kT5xBeam;
    search.length_penalty = beam["alpha"].AsDouble(0, 10);
    prediction.max_length = OptionalInt(beam["max_decode_len"], 1);
    return prediction;
  }
  const gin::Arguments sample = Expect(model["decode_fn"], "temperature_sample");
  search.method = decode::SearchOptions::Method::kSample;
  search.temperature = sample["temperature"].AsDouble(0);
  search.top_k = sample["topk"].AsInt(0);
  search.top_p = sample["topp"].AsDouble(0, 1);
  if (search.top_k > 0 && search.top_p > 0) sample["topp"].Fail("topk is set too. Set topk to 0.");
  prediction.max_length = OptionalInt(sample["max_decode_steps"], 1);
  return prediction;
}

Optimization ReadOptimization(const gin::Arguments& model, const gin::Arguments& trainer) {
  Optimization result;
  result.trainer.divisor = ReadDivisor(model["loss_normalizing_factor"]);
  if (const auto chain = model.Get<gin::Arguments>("optimizer_def"); Is(chain, "chain")) {
    ReadOptaxChain(chain["transformations"], result);
    return result;
  }
  const gin::Arguments adafactor = Expect(model["optimizer_def"], "Adafactor");
  result.optimizer = optim::MakeAdafactor(ReadAdafactorOptions(adafactor));
  result.trainer.clip_norm = OptionalPositive(adafactor["global_norm_clip_threshold"]).value_or(0);
  result.learning_rate = ReadRate(trainer["learning_rate_fn"]);
  return result;
}

BuiltModel::BuiltModel(const gin::Arguments& model, const gin::Config& config)
    : network(ReadNetwork(model, config)),
      vocabulary_spec(ReadVocabulary(model)),
      vocabulary(text::MakeVocabulary(vocabulary_spec, "the model's vocabulary")),
      model(models::MakeT5(network)) {
  if (vocabulary->size() > network.shape.vocab_size) {
    throw InputError("the vocabulary has {} ids, but the network's vocab_size is only {}",
                     vocabulary->size(), network.shape.vocab_size);
  }
}

}  // namespace pentad::app::t5x
