#include "decode/odds_recorder.h"

#include <cmath>

#include "decode/steering.h"

namespace pentad::decode {

std::vector<int32_t> OddsRecorder::TokensOf(const Hypothesis& hypothesis) const {
  std::vector<int32_t> tokens = hypothesis.tokens;
  if (hypothesis.ended) tokens.push_back(end_token_);
  return tokens;
}

size_t OddsRecorder::NodeOf(std::span<const int32_t> tokens) const {
  size_t node = 0;
  for (const int32_t token : tokens) node = nodes_[node].children.at(token);
  return node;
}

void OddsRecorder::Before(const Search& search, const Candidates& given) {
  for (size_t row = 0; row < search.live().size(); ++row) {
    Node& node = nodes_[NodeOf(search.live()[row].tokens)];
    node.row = row;
    if (alternatives_ == 0 || !node.likeliest_next.empty()) continue;
    std::vector<int32_t> tokens(alternatives_);
    std::vector<float> scores(alternatives_, -INFINITY);
    Rank(given.Rows(row, 1).log_probabilities, tokens, scores);
    for (size_t i = 0; i < tokens.size() && scores[i] != -INFINITY; ++i)
      node.likeliest_next.emplace_back(tokens[i], scores[i]);
  }
}

void OddsRecorder::After(const Search& search, const Candidates& given) {
  for (const auto* hypotheses : {&search.live(), &search.results()}) {
    for (const Hypothesis& hypothesis : *hypotheses) {
      const std::vector<int32_t> tokens = TokensOf(hypothesis);
      if (tokens.empty()) continue;
      Node& parent = nodes_[NodeOf(std::span(tokens).first(tokens.size() - 1))];
      if (parent.children.emplace(tokens.back(), nodes_.size()).second)
        nodes_.push_back({given.Rows(parent.row, 1).log_probabilities[tokens.back()]});
    }
  }
}

std::vector<TokenOdds> OddsRecorder::OddsOf(const Hypothesis& result) const {
  std::vector<TokenOdds> odds;
  const Node* node = nodes_.data();
  for (const int32_t token : TokensOf(result)) {
    const Node& next = nodes_[node->children.at(token)];
    odds.push_back({token, next.log_probability, node->likeliest_next});
    node = &next;
  }
  return odds;
}

}  // namespace pentad::decode
