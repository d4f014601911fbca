#include "backends/cpu/lower/builder.h"

#include <algorithm>
#include "backends/cpu/lower/copies.h"
#include "backends/cpu/packing.h"
#include "graph/primitives/sources.h"
#include "kernels/quantize.h"

namespace pentad::cpu {

int LayoutOf(const Graph& graph, const Dims& dims) {
  for (int layout = 0; layout < std::ssize(graph.paddings()); ++layout) {
    if (StartsWith(dims, graph.type(graph.paddings()[layout]).dims)) return layout;
  }
  return Rows::kFixed;
}

Builder::Builder(const Graph& graph, const LoweringOptions& options)
    : graph_(graph), options_(options) {
  for (int index = 0; index < graph.size(); ++index) {
    const Node& node = graph.node(index);
    Buffer buffer{.size = ElementCount(node.types[0].dims), .type = node.types[0]};
    if (node.kind() == OpKind::kConstant) {
      buffer.kind = Buffer::kConstant;
      buffer.constant = node.as<ConstantOp>().tensor;
    } else if (node.kind() == OpKind::kInput || node.kind() == OpKind::kVariable) {
      buffer.kind = node.kind() == OpKind::kInput ? Buffer::kInput : Buffer::kVariable;
      buffer.name = node.as<NamedSourceOp>().name;
    } else {
      continue;
    }
    const int id = forms_[{index, 0}].dense = NewBuffer(buffer);
    if (buffer.kind == Buffer::kVariable) variables_[buffer.name] = id;
  }
  for (const Port ids : graph.paddings()) program_.layouts.push_back(forms_[ids].dense);
}

Rows Builder::RowsOver(const Dims& leading) const {
  if (const int layout = LayoutOf(graph_, leading); layout != Rows::kFixed) {
    return {layout, leading[0].size * leading[1].size};
  }
  return {Rows::kFixed, leading.empty() ? 1 : leading[0].size};
}

Access Builder::Read(Port port, const Rows& rows) {
  return port ? Access{BufferOf(port, rows), RowSize(port, rows)} : Access{};
}

Access Builder::ReadAll(Port port, const Rows& form) {
  return port ? Access{BufferOf(port, form)} : Access{};
}

Access Builder::Write(Port port, const Rows& rows) {
  return port ? Access{WriteAll(port, rows).buffer, RowSize(port, rows)} : Access{};
}

Access Builder::WriteAll(Port port, const Rows& form) {
  if (!port) return {};
  Forms& forms = forms_[port];
  return {(form.are_tokens() ? forms.compact : forms.dense) =
              NewTemporary(ElementCount(dims(port)))};
}

void Builder::Alias(Port port, Port source, const Rows& form) {
  const int buffer = BufferOf(source, form);
  (form.are_tokens() ? forms_[port].compact : forms_[port].dense) = buffer;
}

Access Builder::ReadRearranged(Port port, const Dims& dims, const Rows& rows) {
  if (this->dims(port) == dims) return Read(port, rows);
  const int64_t size = ElementCount(dims);
  const Access source = ReadAll(port);
  const int buffer = NewTemporary(size);
  Add(DenseBroadcastStep(source, this->dims(port), buffer, dims));
  return {buffer, size / rows.capacity};
}

bool Builder::KeepsPacked(Port port) const {
  const int dense = forms_.at(port).dense;
  if (!for_inference() || dense < 0) return false;
  const Buffer& buffer = program_.buffers[dense];
  return buffer.kind == Buffer::kVariable && buffer.type.dtype == DType::kF32 &&
         std::ranges::none_of(graph_.assignments(),
                              [&](const auto& pair) { return pair.first == buffer.name; });
}

Packing Builder::PackingFor(Port port, int64_t depth, int64_t columns, bool transposed) const {
  // A narrower matrix, such as a router of experts, would gain nothing for the precision it lost.
  const bool is_wide = std::min(depth, columns) >= kernels::kBlockDepth;
  return {depth, columns, transposed,
          (options_.quantize || options_.approximate) && is_wide && KeepsPacked(port),
          bf16() ? kernels::Operands::kBf16Pairs : kernels::Operands::kFloats};
}

Access Builder::ReadTable(Port port, int64_t rows, int64_t width) {
  Packing packing = PackingFor(port, width, rows, true);
  packing.quantized &= options_.quantize;
  return ReadPacked(port, packing);
}

Access Builder::ReadPacked(Port port, const Packing& packing) {
  const auto [entry, is_new] = packed_.try_emplace({port, packing});
  if (!is_new) return {entry->second};
  const Access stored = ReadAll(port);
  const int64_t size = PackedSize(packing);
  if (KeepsPacked(port)) {
    Buffer buffer = program_.buffers[stored.buffer];
    buffer.kind = Buffer::kPackedVariable;
    buffer.size = size;
    buffer.packing = packing;
    buffer.is_approximation = packing.quantized && !options_.quantize;
    return {entry->second = NewBuffer(buffer)};
  }
  const Access packed{entry->second = NewTemporary(size)};
  Add({.kind = Step::kTasks,
       .tasks = PackTaskCount(packing),
       .timing = Step::kEarly,
       .reads = {stored},
       .writes = {packed},
       .scratch_size = PackScratchSize(packing),
       .run =
           [packing](const Call& call) {
             RunPackTask(packing, call.task, call.in(0), call.out(), call.scratch());
           },
       .origin = {"Pack", origin_.layer}});
  return packed;
}

Access Builder::ReadLeft(Port port, const Rows& rows, const Packing& packing) {
  const Access plain = Read(port, rows);
  if (!RoundsLeft(packing)) return plain;
  const int64_t depth = packing.depth, row_size = plain.row_size / depth * LeftRowSize(packing);
  const auto [entry, is_new] = quantized_.try_emplace({plain.buffer, rows.capacity, depth});
  if (!is_new) return {entry->second, row_size};
  const Access quantized{entry->second = NewTemporary(rows.capacity * row_size), row_size};
  Add({.rows = rows,
       .reads = {plain},
       .writes = {quantized},
       .run =
           [packing](const Call& call) {
             RoundLeft(packing, call.in(0), call.in_size() / packing.depth, call.out());
           },
       .origin = {packing.quantized ? "Quantize" : "Round", origin_.layer}});
  return quantized;
}

void Builder::Add(Step step) {
  if (step.origin.op.empty()) step.origin = origin_;
  program_.steps.push_back(std::move(step));
}

Program Builder::Finish() {
  SetOrigin({"Output", ""});
  for (const auto& [name, port] : graph_.outputs()) {
    program_.outputs[name] = {BufferOf(port, {}), graph_.type(port)};
  }
  for (const auto& [name, port] : graph_.assignments()) {
    int value = BufferOf(port, {});
    if (program_.buffers[value].kind != Buffer::kTemporary) {
      // The source may itself be assigned, as in a swap.
      const int copy = NewTemporary(program_.buffers[value].size);
      Add(DenseBroadcastStep({value}, dims(port), copy, dims(port)));
      value = copy;
    }
    program_.assignments.emplace_back(variables_.at(name), value);
  }
  return std::move(program_);
}

int Builder::NewBuffer(Buffer buffer) {
  program_.buffers.push_back(std::move(buffer));
  return static_cast<int>(program_.buffers.size()) - 1;
}

int Builder::BufferOf(Port port, const Rows& form) {
  Forms& forms = forms_.at(port);
  int& wanted = form.are_tokens() ? forms.compact : forms.dense;
  if (wanted < 0) {
    const Rows tokens = RowsOver(dims(port));
    const int64_t row_size = RowSize(port, tokens);
    wanted = NewTemporary(tokens.capacity * row_size);
    Add(form.are_tokens() ? CompactStep(tokens, row_size, forms.dense, wanted)
                          : ExpandStep(tokens, row_size, forms.compact, wanted));
  }
  return wanted;
}

int64_t Builder::RowSize(Port port, const Rows& rows) const {
  return ElementCount(dims(port)) / rows.capacity;
}

}  // namespace pentad::cpu
