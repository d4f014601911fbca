#include "nn/new_tokens.h"

#include <algorithm>

#include "graph/axes.h"
#include "graph/composites/soft_cap.h"
#include "graph/primitives.h"

namespace pentad::nn {
namespace {

constexpr const char* kNewTokenAxis = "new_token";

struct NewRows {
  size_t adapter;
  NewTokens tokens;
  Value rows;
};

std::vector<NewRows> NewRowsOf(const Scope& scope, const Value& table) {
  std::vector<NewRows> all;
  if (scope.adapters() == nullptr) return all;
  for (const auto& [number, tokens] : scope.adapters()->new_tokens) {
    const FactorNames names =
        RowFactorsOf(scope.graph().node(table.port().node).as<NamedSourceOp>().name, number);
    const Dim& embed = table.dim(axis::kEmbed);
    const Value rows =
        scope.AdapterParam(names.a, {{kNewTokenAxis, tokens.count}, embed}, Normal(1));
    all.push_back({number, tokens, rows * scope.AdapterParam(names.b, {embed}, Filled(1))});
  }
  return all;
}

// `own` for the tokens under that adapter, and `other` for the rest.
Value ForAdapter(const Scope& scope, size_t number, const Value& own, const Value& other) {
  if (!scope.adapters()->chosen_by_token) return own;
  return Select(IsUnderAdapter(scope, number, {own.dims()[0], own.dims()[1]}), own, other);
}

Value WithAxisFirst(const Value& x, const std::string& axis) {
  return x.dims()[0].axis == axis ? x
                                  : Broadcast(x, Joined({x.dim(axis)}, Without(x.dims(), {axis})));
}

// `x`, with the vocabulary as its first axis and with at least `size` entries along that.
Value Lengthened(const Value& x, int64_t size) {
  const Value by_id = WithAxisFirst(x, axis::kVocab);
  return size > by_id.dims()[0].size ? Gather(by_id, Iota(x, {axis::kVocab, size})) : by_id;
}

Value WithEntries(const Value& by_id, const NewTokens& tokens, const Value& entries) {
  const Value ids = Iota(entries, entries.dim(kNewTokenAxis)) + static_cast<double>(tokens.first);
  return Scatter(ScatterMode::kReplace, by_id, ids, WithAxisFirst(entries, kNewTokenAxis));
}

}  // namespace

FactorNames RowFactorsOf(const std::string& table, size_t adapter) {
  return {NameUnder(adapter, table + "/new_rows"), NameUnder(adapter, table + "/new_scale")};
}

Value LookUp(const Scope& scope, const Value& table, const Value& ids) {
  Value x = Gather(table, ids);
  for (const auto& [adapter, tokens, rows] : NewRowsOf(scope, table)) {
    const Value row = scope.Enter(ids) - static_cast<double>(tokens.first);
    const Value is_new = Less(-1, row) * Less(row, static_cast<double>(tokens.count));
    x = ForAdapter(scope, adapter, Select(is_new, Gather(rows, row), x), x);
  }
  return x;
}

Value Logits(const Scope& scope, const Value& y, const OutputLayer& layer, double cap) {
  const Value& table = layer.table;
  const Value products = Dot(y, table, {axis::kEmbed});
  const Value base = SoftCap(layer.bias ? products + layer.bias : products, cap);
  const std::vector<NewRows> all = NewRowsOf(scope, table);
  if (all.empty()) return base;
  const int64_t base_size = table.dim(axis::kVocab).size;
  int64_t size = base_size;
  for (const NewRows& one : all) size = std::max(size, one.tokens.end());
  const Dims dims = Joined(Without(base.dims(), {axis::kVocab}), {{axis::kVocab, size}});
  Value by_id = Lengthened(base, size);
  Value logits;
  if (scope.adapters()->chosen_by_token) {
    // One adapter's tokens must never be written under another.
    constexpr double kImpossible = -1e30;
    const Value is_old = Less(Iota(base, dims.back()), static_cast<double>(base_size));
    if (size > base_size) by_id = Select(is_old, by_id, kImpossible);
    logits = size > base_size ? Broadcast(by_id, dims) : base;
  }
  for (const auto& [adapter, tokens, rows] : all) {
    const Value own = WithEntries(by_id, tokens, SoftCap(Dot(y, rows, {axis::kEmbed}), cap));
    logits = ForAdapter(scope, adapter, Broadcast(own, dims), logits);
  }
  return logits;
}

Value LossWithNewRows(const Scope& scope, const OutputLayer& layer,
                      const std::function<Value(const OutputLayer&)>& loss_under) {
  const std::vector<NewRows> all = NewRowsOf(scope, layer.table);
  Value losses = all.empty() || scope.adapters()->chosen_by_token ? loss_under(layer) : Value();
  for (const auto& [adapter, tokens, rows] : all) {
    OutputLayer own{WithEntries(Lengthened(layer.table, tokens.end()), tokens, rows)};
    if (layer.bias) {
      own.bias = WithEntries(Lengthened(layer.bias, tokens.end()), tokens,
                             Broadcast(ScalarLike(rows, 0), {rows.dim(kNewTokenAxis)}));
    }
    losses = ForAdapter(scope, adapter, loss_under(own), losses);
  }
  return losses;
}

}  // namespace pentad::nn
