#pragma once

#include <map>
#include <tuple>

#include "backends/cpu/call.h"
#include "backends/cpu/program.h"
#include "graph/graph.h"

namespace pentad::cpu {

// The token layout that the first two of `dims` form in `graph`, or Rows::kFixed.
int LayoutOf(const Graph& graph, const Dims& dims);

struct LoweringOptions {
  bool for_inference;
  bool quantize;
  int threads;
  bool bf16 = false;
  // Products are in int8, as with `quantize`, but other programs still need the weights as they
  // are.
  bool approximate = false;
};

// Collects a program and knows which buffer holds each port.
//
// A value over padded axes has two forms: compact, with a row for each real token, and dense. The
// `rows` of an access choose the form, and a step that converts is added when the other is there.
class Builder {
 public:
  Builder(const Graph& graph, const LoweringOptions& options);

  const Graph& graph() const { return graph_; }
  const Dims& dims(Port port) const { return graph_.type(port).dims; }
  bool for_inference() const { return options_.for_inference; }
  bool bf16() const { return options_.bf16; }
  int threads() const { return options_.threads; }

  // The rows for work that is independent along `leading`, the first axes of its operands.
  Rows RowsOver(const Dims& leading) const;

  // Whether some step has written it yet.
  bool Has(Port port) const { return forms_.contains(port); }

  // An empty port gives an absent access.
  Access Read(Port port, const Rows& rows);
  Access ReadAll(Port port, const Rows& form = {});
  Access Write(Port port, const Rows& rows);
  Access WriteAll(Port port, const Rows& form = {});
  // Makes `port` another name for the elements of `source`.
  void Alias(Port port, Port source, const Rows& form);

  // A dense copy of `port` with the axes of `dims`.
  Access ReadRearranged(Port port, const Dims& dims, const Rows& rows);
  // Whether `port` is weights whose packed form can be kept from run to run.
  bool KeepsPacked(Port port) const;
  // How `port` is best packed as a right operand.
  Packing PackingFor(Port port, int64_t depth, int64_t columns, bool transposed) const;
  Access ReadPacked(Port port, const Packing& packing);
  // Weights that KeepsPacked, for looking up their rows. An approximate program reads them as they
  // are.
  Access ReadTable(Port port, int64_t rows, int64_t width);
  // `port` as the left operand of a product with a matrix that is packed this way.
  Access ReadLeft(Port port, const Rows& rows, const Packing& packing);

  int NewTemporary(int64_t size) { return NewBuffer({.size = size}); }
  // Names the steps that are added from now on.
  void SetOrigin(Origin origin) { origin_ = std::move(origin); }
  void Add(Step step);

  Program Finish();

 private:
  struct Forms {
    int dense = -1, compact = -1;
  };

  int NewBuffer(Buffer buffer);
  int BufferOf(Port port, const Rows& form);
  int64_t RowSize(Port port, const Rows& rows) const;

  const Graph& graph_;
  const LoweringOptions options_;
  Origin origin_;
  Program program_;
  std::map<Port, Forms> forms_;
  std::map<std::pair<Port, Packing>, int> packed_;
  std::map<std::tuple<int, int64_t, int64_t>, int> quantized_;  // By buffer, rows and depth.
  std::map<std::string, int> variables_;
};

// Chooses a kernel for each op, decomposing the composites that have none.
Program LowerGraph(const Graph& graph, const LoweringOptions& options);

}  // namespace pentad::cpu
