#include "decode/generator.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "data/packing.h"
#include "graph/primitives.h"
#include "models/batch_inputs.h"
#include "models/t5/t5.h"
#include "support/files.h"
#include "support/tiny_model.h"

namespace pentad::decode {
namespace {

using Tokens = std::vector<int32_t>;

struct RandomModel {
  explicit RandomModel(const models::TransformerConfig& config,
                       std::unique_ptr<Backend> device = MakeCpuBackend(2))
      : RandomModel(models::MakeTransformer(config), std::move(device)) {}
  explicit RandomModel(std::unique_ptr<models::Model> built,
                       std::unique_ptr<Backend> device = MakeCpuBackend(2))
      : model(std::move(built)), backend(std::move(device)) {
    for (const auto& [name, parameter] : models::ParametersOf(*model)) {
      backend->SetVariable(name, nn::Normal(0.5).Draw(parameter.type, 3, name));
    }
  }

  // The log-probability of each target token, from one pass without caches.
  std::vector<double> FullPass(const Tokens& inputs, const Tokens& targets) const {
    const data::Batch batch = data::MakeBatch(
        {{{0, inputs, targets}}},
        {.pack = false,
         .layout = model->has_encoder() ? data::Layout::kEncoderDecoder : data::Layout::kPrefixLm});
    Graph graph;
    nn::Network network{graph};
    graph.Output("scores", -model->TokenLosses(
                               nn::Scope(network),
                               models::DeclareBatch(graph, models::BatchShape::Of(batch.features)),
                               models::LossKind::kNegativeLogLikelihood));
    std::vector<double> scores =
        backend->Compile(graph, {})->Run(batch.features).at("scores").ToDoubles();
    if (!model->has_encoder()) scores.erase(scores.begin(), scores.begin() + std::ssize(inputs));
    scores.resize(targets.size());
    return scores;
  }

  std::vector<std::vector<Hypothesis>> Generate(const std::vector<Request>& requests, int64_t beam,
                                                int64_t batch_size) const {
    return Generator(*model, *backend, {{beam, 0.6}, batch_size, {40, 40}}).Generate(requests);
  }

  std::unique_ptr<models::Model> model;
  std::unique_ptr<Backend> backend;
};

std::vector<Request> RandomRequests(int count, int64_t vocab_size) {
  Random random(2);
  std::vector<Request> requests;
  for (int i = 0; i < count; ++i) {
    requests.push_back({testing::RandomSentence(random, 1 + random.Below(35), vocab_size),
                        1 + static_cast<int64_t>(random.Below(20))});
  }
  return requests;
}

TEST(CachedDecoder, AgreesWithAFullPassOver140ForcedTokens) {
  for (const bool pre_norm : {true, false}) {
    models::TransformerConfig config = testing::TinyConfig();
    config.pre_norm = config.tie_embeddings = config.rotary = config.qk_norm = pre_norm;
    config.shape.head_size = pre_norm ? 6 : 5;
    const RandomModel rig(config);
    Random random(4);
    const Tokens inputs = testing::RandomSentence(random, 11),
                 targets = testing::RandomSentence(random, 140);
    const std::vector<double> expected = rig.FullPass(inputs, targets);

    const CacheShape shape{3, 1, 16, 140};
    CachedDecoder decoder(*rig.model, *rig.backend, shape, config.shape.vocab_size);
    const Tokens source = {47, 3, 4, 5, 20, 19, 18, 0, 1, 2, 30};
    decoder.Encode({{{inputs, source}}});
    Tokens history;
    for (int position = 0; position < 140; ++position) {
      history.push_back(3 * position + 2);
      const auto next =
          decoder.Step({{{source, position > 0 ? targets[position - 1] : 0, history}}});
      const auto rank = std::ranges::find(next.tokens, targets[position]) - next.tokens.begin();
      ASSERT_NEAR(next.log_probabilities[rank], expected[position], 1e-4) << position;
    }
  }
}

TEST(Generator, OutputsDoNotDependOnBatchOrderOrThreads) {
  // Wide enough that products are split in both ways, by rows and by columns.
  models::TransformerConfig config = testing::TinyConfig();
  config.shape.embed_size = 140;
  config.shape.mlp_size = 260;
  config.shape.vocab_size = 1100;
  std::vector<Request> requests = RandomRequests(32, config.shape.vocab_size);
  for (const bool quantize : {false, true}) {
    const RandomModel rig(config, MakeCpuBackend({2, quantize}));
    const auto expected = rig.Generate(requests, 4, 32);
    EXPECT_EQ(rig.Generate(requests, 4, 1), expected);
    EXPECT_EQ(rig.Generate(requests, 4, 5), expected);
    EXPECT_EQ(RandomModel(config, MakeCpuBackend({1, quantize})).Generate(requests, 4, 20),
              expected);
    EXPECT_EQ(RandomModel(config, MakeCpuBackend({3, quantize})).Generate(requests, 4, 7),
              expected);
    std::ranges::reverse(requests);
    auto reversed = rig.Generate(requests, 4, 32);
    std::ranges::reverse(reversed);
    EXPECT_EQ(reversed, expected);
  }
}

TEST(Generator, RequestsJoinAndLeaveWithoutChangingTheOthers) {
  const RandomModel rig(testing::TinyConfig());
  const std::vector<Request> requests = RandomRequests(30, 23);
  for (const int64_t beam : {1, 3}) {
    const auto expected = rig.Generate(requests, beam, 30);
    Generator generator(*rig.model, *rig.backend, {{beam, 0.6}, 3, {40, 40}});
    EXPECT_THROW(generator.Add({{1}, 41}), Error);
    std::map<Generator::Ticket, size_t> open;
    size_t finished = 0, tokens_seen = 0;
    for (size_t next = 0; next < requests.size() || !generator.idle();) {
      const Generator::Ticket unwanted = generator.Add({requests[0].inputs, 40});
      if (next < requests.size()) {
        open[generator.Add(requests[next])] = next;
        ++next;
      }
      for (const auto& [ticket, hypotheses] : generator.Step()) {
        if (ticket == unwanted) continue;
        EXPECT_EQ(hypotheses, expected[open.at(ticket)]);
        finished += open.erase(ticket);
      }
      generator.Cancel(unwanted);
      for (const auto& [ticket, index] : open) {
        const Tokens so_far = generator.TokensSoFar(ticket);
        EXPECT_EQ(std::ranges::mismatch(so_far, expected[index][0].tokens).in1, so_far.end());
        tokens_seen += so_far.size();
      }
    }
    EXPECT_EQ(finished, requests.size());
    EXPECT_GT(tokens_seen, 0);
  }
}

// The cpu back end, which notes the entries of every cache that it is given.
struct WatchedBackend final : Backend {
  explicit WatchedBackend(bool slow) : slow(slow) {}

  void SetVariable(const std::string& name, Tensor value) override {
    if (name.starts_with("cache/")) entries.insert(value.shape()[0]);
    if (value.shape()[0] > most_entries) throw std::bad_alloc();
    cpu->SetVariable(name, std::move(value));
  }
  Tensor GetVariable(const std::string& name) const override { return cpu->GetVariable(name); }
  std::unique_ptr<Executable> Compile(const Graph& graph, const CompileOptions& options) override {
    return cpu->Compile(graph, options);
  }
  bool compiles_slowly() const override { return slow; }

  bool slow;
  int64_t most_entries = 1 << 30;
  std::set<int64_t> entries;
  std::unique_ptr<Backend> cpu = MakeCpuBackend(2);
};

TEST(Generator, CachesGrowWithTheInputsAndChangeNoOutput) {
  using ::testing::ElementsAre;
  const std::vector<Request> requests = RandomRequests(400, 23);
  const GeneratorOptions options = {.search = {.beam = 4}, .batch_size = 400, .limits = {50, 60}};
  for (const int encoder_layers : {2, 0}) {
    models::TransformerConfig config = testing::TinyConfig();
    config.shape.num_encoder_layers = encoder_layers;
    const auto make_rig = [&](bool slow) {
      return RandomModel(models::MakeT5({.shape = config.shape}),
                         std::make_unique<WatchedBackend>(slow));
    };
    const RandomModel fixed = make_rig(true), growing = make_rig(false);
    const auto expected = Generator(*fixed.model, *fixed.backend, options).Generate(requests);
    EXPECT_EQ(dynamic_cast<WatchedBackend&>(*fixed.backend).entries.size(),
              encoder_layers > 0 ? 2U : 1U);

    auto& watched = dynamic_cast<WatchedBackend&>(*growing.backend);
    Generator generator(*growing.model, watched, options);
    watched.most_entries = 4096;
    EXPECT_THAT(
        testing::MessageOf<Error>([&] { generator.Generate(requests); }),
        ::testing::HasSubstr("out of memory while decoding a batch of 400 with a beam of 4"));
    watched.entries.clear();
    EXPECT_EQ(generator.Generate({requests.data(), 1})[0], expected[0]);
    EXPECT_THAT(watched.entries, ElementsAre(4096));
    watched.most_entries = 1 << 30;
    EXPECT_TRUE(generator.Generate(requests) == expected);
    EXPECT_THAT(watched.entries, ElementsAre(4096, 16384));
  }
}

// The outputs, and the number of steps that they took.
std::pair<std::vector<std::vector<Hypothesis>>, int> CountingSteps(
    const RandomModel& rig, GeneratorOptions options, const std::vector<Request>& requests) {
  int steps = 0;
  options.before_each_step = [&] { ++steps; };
  auto outputs = Generator(*rig.model, *rig.backend, options).Generate(requests);
  return {std::move(outputs), steps};
}

TEST(MixedSearches, ShareABatchAndGiveWhatEachGivesAlone) {
  using Method = SearchOptions::Method;
  const RandomModel rig(models::MakeT5({.shape = testing::TinyConfig().shape}));
  const std::vector<SearchOptions> searches = {
      {},
      {.beam = 3},
      {.beam = 5, .method = Method::kTransformersBeam},
      {.method = Method::kSample},
      {.method = Method::kSample, .top_k = 3},
      {.beam = 2, .steering = {.repetition_penalty = 1.3}}};
  std::vector<Request> requests = RandomRequests(36, 23);
  std::vector<std::vector<Hypothesis>> alone;
  for (size_t i = 0; i < requests.size(); ++i) {
    const SearchOptions& search = searches[i % searches.size()];
    alone.push_back(
        Generator(*rig.model, *rig.backend, {search, 1, {50, 60}}).Generate({&requests[i], 1})[0]);
    requests[i].search = search;
  }
  for (const int64_t batch_size : {2, 9}) {
    EXPECT_EQ(
        Generator(
            *rig.model, *rig.backend,
            {.search = {.beam = 3}, .batch_size = batch_size, .limits = {50, 60}, .widest_beam = 5})
            .Generate(requests),
        alone);
  }
}

TEST(Terms, AllAppearWhateverTheModelPrefers) {
  const RandomModel rig(models::MakeT5({.shape = testing::TinyConfig().shape}));
  std::vector<Request> requests = RandomRequests(40, 23);
  const GeneratorOptions options = {.search = {.beam = 3}, .batch_size = 7, .limits = {50, 60}};
  const auto free = Generator(*rig.model, *rig.backend, options).Generate(requests);
  Random random(4);
  for (size_t i = 1; i < requests.size(); i += 2) {
    requests[i].max_length = 30;
    // With so few tokens, terms overlap, repeat and begin one another.
    for (auto terms = 1 + random.Below(4); terms-- > 0;) {
      std::vector<int32_t>& way = requests[i].terms.emplace_back(1)[0];
      for (auto size = 1 + random.Below(3); size-- > 0;)
        way.push_back(static_cast<int32_t>(5 + random.Below(3)));
    }
  }
  const auto outputs = Generator(*rig.model, *rig.backend, options).Generate(requests);
  for (size_t i = 0; i < requests.size(); ++i) {
    if (requests[i].terms.empty()) {
      EXPECT_EQ(outputs[i][0].tokens, free[i][0].tokens) << i;
    }
    const std::vector<int32_t>& tokens = outputs[i][0].tokens;
    for (const TokenLists& term : requests[i].terms)
      EXPECT_NE(std::search(tokens.begin(), tokens.end(), term[0].begin(), term[0].end()),
                tokens.end())
          << i;
  }
}

TEST(Chains, ChangeNoTokenAndNoScoreAndSaveMostWaits) {
  using Method = SearchOptions::Method;
  std::vector<Request> requests = RandomRequests(24, 23);
  requests[0].prefix = {5, 6};
  const std::vector<SearchOptions> searches = {
      {},
      {.beam = 3},
      {.beam = 2,
       .method = Method::kT5xBeam,
       .steering = {.min_length = 9, .banned = {{7}, {8, 9}}}},
      {.beam = 4,
       .method = Method::kTransformersBeam,
       .steering = {.no_repeat_ngram = 2, .forces_end = true}}};
  for (const int encoder_layers : {2, 0}) {
    models::TransformerConfig config = testing::TinyConfig();
    config.shape.num_encoder_layers = encoder_layers;
    const RandomModel plain(models::MakeT5({.shape = config.shape})),
        chained(models::MakeT5({.shape = config.shape}), std::make_unique<WatchedBackend>(true));
    for (size_t i = 0; i < searches.size(); ++i) {
      const GeneratorOptions options = {
          .search = searches[i], .batch_size = 5, .limits = {50, 60}, .drafts = false};
      const auto [expected, steps] = CountingSteps(plain, options, requests);
      const auto [actual, waits] = CountingSteps(chained, options, requests);
      EXPECT_TRUE(actual == expected) << i;
      // The device knows nothing of steering.
      EXPECT_LT(waits, (i < 2 ? 0.4 : 1) * steps) << i;
    }
  }
}

TEST(Drafts, FromTheInputChangeNoTokenAndNoScore) {
  using Method = SearchOptions::Method;
  // With so few tokens, an output often goes on as its input does.
  constexpr int64_t kTokens = 6;
  models::TransformerConfig config = testing::TinyConfig();
  config.shape.vocab_size = 40;
  std::vector<Request> requests = RandomRequests(24, kTokens);
  requests[0].prefix = {requests[0].inputs.begin(), requests[0].inputs.end() - 1};
  const Steering few = {.min_length = 12, .vocabulary_size = kTokens};
  const std::vector<SearchOptions> searches = {
      {.steering = {.min_length = 12}},
      {.method = Method::kT5xBeam,
       .steering = {.repetition_penalty = 1.3, .vocabulary_size = kTokens}},
      {.method = Method::kSample, .temperature = 0.3, .steering = few},
      {.method = Method::kTransformersBeam,
       .steering = {.no_repeat_ngram = 2, .min_length = 20, .forces_end = true}}};
  for (const int encoder_layers : {2, 0}) {
    config.shape.num_encoder_layers = encoder_layers;
    const RandomModel rig(models::MakeT5({.shape = config.shape}));
    int saved = 0;
    for (const SearchOptions& search : searches) {
      for (const int64_t batch_size : {1, 3}) {
        const auto [expected, plain_steps] = CountingSteps(
            rig, {.search = search, .batch_size = batch_size, .limits = {40, 20}, .drafts = false},
            requests);
        const auto [outputs, steps] = CountingSteps(
            rig, {.search = search, .batch_size = batch_size, .limits = {40, 20}}, requests);
        EXPECT_EQ(outputs, expected);
        saved += plain_steps - steps;
      }
    }
    EXPECT_GT(saved, 20);
  }
}

TEST(Drafts, ByALargeModelInInt8ChangeNoTokenAndNoScore) {
  // Its tables alone make it large.
  const models::TransformerConfig config{.shape = {110'000, 128, 2, 64, 128, 1, 1},
                                         .tie_embeddings = false};
  RandomModel rig(testing::TinyConfig());
  rig.model = models::MakeTransformer(config);
  for (const auto& [name, parameter] : models::ParametersOf(*rig.model))
    rig.backend->SetVariable(name, parameter.initializer.Draw(parameter.type, 3, name));
  std::vector<Request> requests = RandomRequests(4, 1000);
  for (Request& request : requests) request.max_length = 40;
  GeneratorOptions options{
      .search = {.steering = {.no_repeat_ngram = 2}}, .batch_size = 1, .limits = {40, 40}};
  const auto [outputs, steps] = CountingSteps(rig, options, requests);
  options.drafts = false;
  const auto [expected, plain_steps] = CountingSteps(rig, options, requests);
  EXPECT_EQ(outputs, expected);
  EXPECT_LT(steps, 0.85 * plain_steps);
}

TEST(CopyPredictor, GuessesFurtherTheMoreThatCopyingHasGoneOn) {
  Tokens input(40);
  std::iota(input.begin(), input.end(), 100);
  CopyPredictor copying, translating;
  for (int round = 0; round < 20; ++round) {
    for (size_t length = 1; length < 12; ++length)
      copying.Learn(input, std::span(input).first(length));
    translating.Learn(input, Tokens{103, 7});
    translating.Learn(input, Tokens{103, 104, 7});
  }
  EXPECT_THAT(copying.Predict(input, Tokens{5, 110}, 3), ::testing::ElementsAre(111, 112, 113));
  EXPECT_THAT(copying.Predict(input, Tokens{137, 138}, 9), ::testing::ElementsAre(139));
  EXPECT_TRUE(copying.Predict(input, Tokens{110, 5}, 9).empty());
  EXPECT_TRUE(translating.Predict(input, Tokens{110, 111}, 9).empty());
}

TEST(CopyPredictor, ResumesAfterTheCopyThatBrokeOff) {
  const Tokens input = {1, 2, 30, 10, 11, 12, 13, 1, 2, 40};
  const CopyPredictor predictor;
  EXPECT_THAT(predictor.Predict(input, Tokens{99, 1, 2}, 1), ::testing::ElementsAre(30));
  EXPECT_THAT(predictor.Predict(input, Tokens{10, 11, 12, 99, 1, 2}, 1),
              ::testing::ElementsAre(40));
}

void ExpectScoresOfTheirTokens(const RandomModel& rig) {
  const std::vector<Request> requests = RandomRequests(8, 7);
  const auto results = rig.Generate(requests, 3, 3);
  for (size_t i = 0; i < requests.size(); ++i) {
    ASSERT_FALSE(results[i].empty());
    for (Hypothesis hypothesis : results[i]) {
      if (hypothesis.ended) hypothesis.tokens.push_back(text::SpecialIds().end);
      ASSERT_LE(std::ssize(hypothesis.tokens), requests[i].max_length);
      double sum = 0;
      for (const double score : rig.FullPass(requests[i].inputs, hypothesis.tokens)) sum += score;
      const auto length = static_cast<double>(hypothesis.tokens.size());
      EXPECT_NEAR(hypothesis.score, sum / std::pow((5 + length) / 6, 0.6), 1e-4);
    }
  }
}

TEST(Generator, EveryBeamsScoreIsThatOfItsTokens) {
  models::TransformerConfig config = testing::TinyConfig();
  config.shape.vocab_size = 7;
  ExpectScoresOfTheirTokens(RandomModel(config));
  ExpectScoresOfTheirTokens(RandomModel(config, MakeReferenceBackend()));
  config.shape.num_encoder_layers = 0;
  for (const bool bidirectional : {false, true}) {
    ExpectScoresOfTheirTokens(RandomModel(
        models::MakeT5({.shape = config.shape, .bidirectional_inputs = bidirectional})));
  }
}

TEST(Generator, SamplesDependOnTheSeedAndTheInputsIdAlone) {
  const RandomModel rig(testing::TinyConfig());
  std::vector<Request> requests(6, RandomRequests(2, 23)[1]);
  for (int i = 0; i < 6; ++i) requests[i] = {requests[i].inputs, 20, i};
  const auto sample = [&](uint64_t seed, int64_t batch_size) {
    const SearchOptions search{.beam = 2, .method = SearchOptions::Method::kSample, .seed = seed};
    return Generator(*rig.model, *rig.backend, {search, batch_size, {40, 40}}).Generate(requests);
  };
  const auto first = sample(1, 6);
  EXPECT_EQ(sample(1, 1), first);
  EXPECT_NE(sample(2, 6), first);
  EXPECT_NE(first[0], first[1]);
}

// The share of one-token samples that each id gets, when the ids have these probabilities.
std::vector<double> SampledShares(SearchOptions options) {
  options.method = SearchOptions::Method::kSample;
  options.beam = 4000;
  const std::vector<float> scores = {std::log(0.1F), std::log(0.2F), std::log(0.5F),
                                     std::log(0.2F)};
  const auto search = MakeSearch(options, 1, 0);
  search->Advance({4, {}, scores});
  std::vector<double> shares(4);
  for (const Hypothesis& sample : search->results())
    shares[sample.ended ? 1 : sample.tokens[0]] += 1.0 / 4000;
  return shares;
}

TEST(Sampling, FollowsTheTemperatureAndTheFiltersAndKeepsTies) {
  const auto near = [](const std::vector<double>& shares) {
    return ::testing::Pointwise(::testing::DoubleNear(0.025), shares);
  };
  EXPECT_THAT(SampledShares({}), near({0.1, 0.2, 0.5, 0.2}));
  EXPECT_THAT(SampledShares({.temperature = 0.5}), near({1 / 34.0, 4 / 34.0, 25 / 34.0, 4 / 34.0}));
  EXPECT_THAT(SampledShares({.temperature = 0}), near({0, 0, 1, 0}));
  EXPECT_THAT(SampledShares({.top_k = 2}), near({0, 2 / 9.0, 5 / 9.0, 2 / 9.0}));
  EXPECT_THAT(SampledShares({.top_p = 0.45}), near({0, 0, 1, 0}));
  EXPECT_THAT(SampledShares({.top_p = 0.55}), near({0, 2 / 9.0, 5 / 9.0, 2 / 9.0}));
}

// Token 3 looks best at first, but 4 leads to the likelier sentence. Padding is likeliest of all.
std::vector<Hypothesis> SearchGardenPath(int64_t beam, const text::SpecialIds& special = {}) {
  const auto search = MakeSearch({beam, 0}, 5, 0, special);
  while (!search->done()) {
    Tokens tokens;
    std::vector<float> scores;
    for (const Hypothesis& live : search->live()) {
      const bool first = live.tokens.empty();
      const Tokens likeliest = first ? Tokens{3, 4, special.end} : Tokens{special.end, 3, 4};
      tokens.push_back(special.pad);
      tokens.insert(tokens.end(), likeliest.begin(), likeliest.end());
      const float best = first ? 0.6F : live.tokens[0] == 4 ? 0.9F : 0.4F;
      for (const float p : {0.99F, best, first ? 0.39F : 0.05F, 0.01F})
        scores.push_back(std::log(p));
    }
    search->Advance({4, tokens, scores});
  }
  return search->results();
}

TEST(BeamSearch, TakesItsSpecialIdsFromTheVocabulary) {
  EXPECT_EQ(SearchGardenPath(2, {.pad = 9, .end = 0}), SearchGardenPath(2));
}

TEST(BeamSearch, OneBeamIsGreedyAndTwoFindTheBetterSentence) {
  EXPECT_EQ(SearchGardenPath(1).at(0).tokens, Tokens{3});
  const std::vector<Hypothesis> wider = SearchGardenPath(2);
  EXPECT_EQ(wider.at(0).tokens, Tokens{4});
  EXPECT_NEAR(wider.at(0).score, std::log(0.39 * 0.9), 1e-6);
  EXPECT_EQ(wider.at(1).tokens, Tokens{3});
}

}  // namespace
}  // namespace pentad::decode
