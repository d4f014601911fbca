#include "backends/cpu/lower/builder.h"

#include "backends/cpu/lower/copies.h"
#include "backends/cpu/packing.h"
#include "graph/primitives/sources.h"

namespace pentad::cpu {

int LayoutOf(const Graph& graph, const Dims& dims) {
  for (int layout = 0; layout < std::ssize(graph.paddings()); ++layout) {
    if (StartsWith(dims, graph.type(graph.paddings()[layout]).dims)) return layout;
  }
  return Rows::kFixed;
}

Builder::Builder(const Graph& graph, bool for_inference, int threads)
    : graph_(graph), for_inference_(for_inference), threads_(threads) {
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

Access Builder::ReadPacked(Port port, const Packing& packing) {
  const auto [entry, is_new] = packed_.try_emplace({port, packing});
  if (!is_new) return {entry->second};
  const Access stored = ReadAll(port);
  const int64_t size = kernels::PackedSize(packing.depth, packing.columns);
  if (Buffer buffer = program_.buffers[stored.buffer];
      for_inference_ && buffer.kind == Buffer::kVariable) {
    buffer.kind = Buffer::kPackedVariable;
    buffer.size = size;
    buffer.packing = packing;
    return {entry->second = NewBuffer(buffer)};
  }
  const Access packed{entry->second = NewTemporary(size)};
  Add({.kind = Step::kTasks,
       .tasks = PackTaskCount(packing),
       .timing = Step::kEarly,
       .reads = {stored},
       .writes = {packed},
       .run = [packing](const Call& call) {
         RunPackTask(packing, call.task, call.in(0), call.out());
       }});
  return packed;
}

Program Builder::Finish() {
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
