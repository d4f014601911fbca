#include "backends/xla/triton/kernel.h"

#include <fmt/ranges.h>

#include <bit>
#include <utility>

namespace pentad::xla::triton {
namespace {

constexpr std::string_view kPointer = "!tt.ptr<";

bool IsReal(const Tile& x) { return x.element.starts_with('f') || x.element == "bf16"; }
std::string Pointee(const Tile& pointers) {
  return pointers.element.substr(kPointer.size(), pointers.element.size() - kPointer.size() - 1);
}
std::string PointerTo(const HloType& type) {
  return fmt::format("{}{}>", kPointer, type.element == "ui32" ? "i32" : type.element);
}

std::string Listed(const Tiles& tiles, const std::function<std::string(const Tile&)>& text) {
  std::vector<std::string> texts;
  for (const Tile& tile : tiles) texts.push_back(text(tile));
  return fmt::format("{}", fmt::join(texts, ", "));
}

Shape CommonShape(const Tiles& tiles) {
  Shape shape;
  for (const Tile& tile : tiles) {
    shape.resize(std::max(shape.size(), tile.shape.size()), 1);
    for (size_t i = 0; i < tile.shape.size(); ++i) shape[i] = std::max(shape[i], tile.shape[i]);
  }
  return shape;
}

// Leaves out the empty ones.
Tiles Broadcast(Tiles tiles) {
  std::erase_if(tiles, [](const Tile& tile) { return !tile; });
  const Shape shape = CommonShape(tiles);
  for (Tile& x : tiles) {
    if (x.shape != shape)
      x = x.kernel->Op(x.shape.empty() ? "tt.splat" : "tt.broadcast", {x}, x.element, shape);
  }
  return tiles;
}

Tile TileOf(const Operand& x, const Tile& other) {
  if (x.tile) return x.tile;
  return other.kernel->Filled(other.element.starts_with(kPointer) ? "i32" : other.element, {},
                              x.number);
}

Tiles Alike(const Operand& a, const Operand& b) {
  return Broadcast({TileOf(a, b.tile), TileOf(b, a.tile)});
}

Tile Binary(const char* of_integers, const char* of_reals, const Operand& a, const Operand& b) {
  const Tiles x = Alike(a, b);
  const char* const op = x[0].element.starts_with(kPointer) ? "tt.addptr"
                         : IsReal(x[0])                     ? of_reals
                                                            : of_integers;
  return x[0].kernel->Op(op, x, x[0].element, x[0].shape);
}

Tile Expanded(const Tile& vector, int axis) {
  if (!vector) return {};
  Shape shape = vector.shape;
  shape.insert(shape.begin() + axis, 1);
  return vector.kernel->Op("tt.expand_dims", {vector}, vector.element, shape,
                           fmt::format("axis = {} : i32", axis));
}

Tile Reduced(const Tile& x, int axis, const char* op) {
  Shape shape = x.shape;
  shape.erase(shape.begin() + axis);
  return x.kernel->Op("tt.reduce", {x}, x.element, shape, fmt::format("axis = {} : i32", axis),
                      fmt::format("{{^bb0(%a: {0}, %b: {0}):\n%c = \"{1}\"(%a, %b) : ({0}, {0}) -> "
                                  "({0})\n\"tt.reduce.return\"(%c) : ({0}) -> ()\n}}",
                                  x.element, op));
}

// The hardware's approximation, without the library's care for denormals.
Tile Approximated(const char* instruction, const Tile& x) {
  return x.kernel->Op("tt.elementwise_inline_asm", {x}, x.element, x.shape,
                      fmt::format("asm_string = \"{}.approx.ftz.f32 $0, $1;\", constraints = "
                                  "\"=f,f\", packed_element = 1 : i32, pure = true",
                                  instruction));
}

std::string RowMajorLayouts(const std::vector<HloType>& types) {
  std::vector<std::string> layouts;
  for (const HloType& type : types) {
    Shape order;
    for (auto axis = std::ssize(type.shape); axis-- > 0;) order.push_back(axis);
    layouts.push_back(fmt::format("dense<{}> : tensor<{}xindex>", order, order.size()));
  }
  return fmt::format("[{}]", fmt::join(layouts, ", "));
}

}  // namespace

std::string Tile::type() const { return shape.empty() ? element : HloType{element, shape}.text(); }

int64_t TileSide(int64_t size) { return std::max<int64_t>(std::bit_ceil<uint64_t>(size), 16); }

Tile operator+(const Operand& a, const Operand& b) {
  return Binary("arith.addi", "arith.addf", a, b);
}
Tile operator-(const Operand& a, const Operand& b) {
  return Binary("arith.subi", "arith.subf", a, b);
}
Tile operator*(const Operand& a, const Operand& b) {
  return Binary("arith.muli", "arith.mulf", a, b);
}
Tile operator/(const Operand& a, const Operand& b) {
  return Binary("arith.divsi", "arith.divf", a, b);
}
Tile operator^(const Operand& a, const Operand& b) { return Binary("arith.xori", "", a, b); }
Tile operator>>(const Operand& a, const Operand& b) { return Binary("arith.shrui", "", a, b); }
Tile Larger(const Operand& a, const Operand& b) {
  return Binary("arith.maxsi", "arith.maxnumf", a, b);
}

Tile Below(const Operand& a, const Operand& b) {
  constexpr int kUnsignedLess = 6;
  const Tiles x = Alike(a, b);
  return x[0].kernel->Op("arith.cmpi", x, "i1", x[0].shape,
                         fmt::format("predicate = {} : i64", kUnsignedLess));
}

Tile Both(const Tile& a, const Tile& b) {
  return a && b ? Binary("arith.andi", "", a, b) : a ? a : b;
}

Tile Where(const Tile& condition, const Operand& if_true, const Operand& if_false) {
  const Tiles x =
      Broadcast({condition, TileOf(if_true, if_false.tile), TileOf(if_false, if_true.tile)});
  return condition.kernel->Op("arith.select", x, x[1].element, x[1].shape);
}

Tile Exp2(const Tile& x) { return Approximated("ex2", x); }
Tile Log2(const Tile& x) { return Approximated("lg2", x); }

Tile Cast(const Tile& x, const std::string& element) {
  if (x.element == element) return x;
  const char* const op = !IsReal(x)         ? "arith.extsi"
                         : element == "f32" ? "arith.extf"
                                            : "arith.truncf";
  return x.kernel->Op(op, {x}, element, x.shape);
}

Tile Down(const Tile& vector) { return Expanded(vector, 1); }
Tile Across(const Tile& vector) { return Expanded(vector, 0); }

Tile Transposed(const Tile& matrix) {
  return matrix.kernel->Op("tt.trans", {matrix}, matrix.element, {matrix.shape[1], matrix.shape[0]},
                           "order = array<i32: 1, 0>");
}

Tile Product(const Tile& a, const Tile& b, const Tile& sum) {
  const Shape shape = {a.shape[0], b.shape[1]};
  return a.kernel->Op("tt.dot", {a, b, sum ? sum : a.kernel->Filled("f32", shape, 0)}, "f32", shape,
                      "inputPrecision = 0 : i32");
}

Tile SumAlong(const Tile& x, int axis) { return Reduced(x, axis, "arith.addf"); }
Tile LargestAlong(const Tile& x, int axis) {
  return Reduced(x, axis, IsReal(x) ? "arith.maxnumf" : "arith.maxsi");
}

Tile Load(const Tile& pointers, const Tile& mask, double otherwise) {
  Kernel& kernel = *pointers.kernel;
  const std::string element = Pointee(pointers);
  return kernel.Op("tt.load",
                   Broadcast({pointers, mask, mask ? kernel.Filled(element, {}, otherwise) : mask}),
                   element, pointers.shape,
                   fmt::format("operandSegmentSizes = array<i32: 1, {0}, {0}>", mask ? 1 : 0));
}

void Store(const Tile& pointers, const Tile& x, const Tile& mask) {
  x.kernel->Op("tt.store", Broadcast({pointers, Cast(x, Pointee(pointers)), mask}), "", {});
}

void AddAtomically(const Tile& pointers, const Tile& x) {
  constexpr int kAddReals = 5, kRelaxed = 1, kWholeGpu = 1;
  x.kernel->Op("tt.atomic_rmw", {pointers, x}, x.element, x.shape,
               fmt::format("atomic_rmw_op = {} : i32, sem = {} : i32, scope = {} : i32", kAddReals,
                           kRelaxed, kWholeGpu));
}

Tile Kernel::Reads(const HloValue& array) {
  operands_.push_back(array);
  return {this, fmt::format("%in{}", operands_.size() - 1), PointerTo(array.type), {}};
}

Tile Kernel::Writes(const HloType& type) {
  results_.push_back(type);
  return {this, fmt::format("%out{}", results_.size() - 1), PointerTo(type), {}};
}

Tile Kernel::Updates(const HloValue& array) {
  aliases_.push_back(
      fmt::format("#stablehlo.output_operand_alias<output_tuple_indices = [{}], operand_index = "
                  "{}, operand_tuple_indices = []>",
                  results_.size(), operands_.size()));
  Reads(array);
  return Writes(array.type);
}

Tile Kernel::Place(int axis) {
  return Op("tt.get_program_id", {}, "i32", {}, fmt::format("axis = {} : i32", axis));
}

Tile Kernel::Counting(int64_t size) {
  return Op("tt.make_range", {}, "i32", {size},
            fmt::format("start = 0 : i32, end = {} : i32", size));
}

Tile Kernel::Filled(const std::string& element, const Shape& shape, double number) {
  // A real's bits, so that infinities can be written.
  const std::string literal =
      element == "f32"
          ? fmt::format("{:#010x}", std::bit_cast<uint32_t>(static_cast<float>(number)))
      : element[0] == 'i' ? std::to_string(static_cast<int32_t>(static_cast<int64_t>(number)))
                          : fmt::format("{:e}", number);
  const Tile scalar =
      Op("arith.constant", {}, element, {}, fmt::format("value = {} : {}", literal, element));
  return shape.empty() ? scalar : Op("tt.splat", {scalar}, element, shape);
}

Tiles Kernel::Loop(const Tile& begin, const Tile& end, int64_t step, const Tiles& state,
                   const std::function<Tiles(const Tile&, const Tiles&)>& body) {
  Tiles operands = {begin, end, Filled("i32", {}, static_cast<double>(step))};
  Tiles arguments = {Fresh("i32", {})}, results;
  for (const Tile& tile : state) {
    operands.push_back(tile);
    arguments.push_back(Fresh(tile.element, tile.shape));
    results.push_back(Fresh(tile.element, tile.shape));
  }
  text_ += fmt::format("{} = \"scf.for\"({}) ({{^bb0({}):\n", Listed(results, &Tile::name),
                       Listed(operands, &Tile::name),
                       Listed(arguments, [](const Tile& x) { return x.name + ": " + x.type(); }));
  Op("scf.yield", body(arguments[0], {arguments.begin() + 1, arguments.end()}), "", {});
  text_ += fmt::format("}}) : ({}) -> ({})\n", Listed(operands, &Tile::type),
                       Listed(results, &Tile::type));
  return results;
}

Tile Kernel::Op(const std::string& op, const Tiles& operands, const std::string& element,
                const Shape& shape, const std::string& attributes, const std::string& region) {
  Tile result = Fresh(element, shape);
  text_ += fmt::format("{}\"{}\"({}){} {{{}}} : ({}) -> ({})\n",
                       element.empty() ? "" : result.name + " = ", op,
                       Listed(operands, &Tile::name), region.empty() ? "" : " (" + region + ")",
                       attributes, Listed(operands, &Tile::type), result.type());
  return result;
}

HloValues Kernel::Call(HloWriter& hlo) const {
  std::vector<HloType> operand_types;
  for (const HloValue& operand : operands_) operand_types.push_back(operand.type);
  std::vector<std::string> parameters;
  for (const auto& [prefix, types] : {std::pair{"in", operand_types}, {"out", results_}}) {
    for (size_t i = 0; i < types.size(); ++i) {
      parameters.push_back(
          fmt::format("%{}{}: {} {{tt.divisibility = 16 : i32}}", prefix, i, PointerTo(types[i])));
    }
  }
  std::string escaped;
  for (const char c : fmt::format("module {{\ntt.func public @{}({}) {{\n{}tt.return\n}}\n}}\n",
                                  name_, fmt::join(parameters, ", "), text_)) {
    escaped += c == '"' ? "\\22" : c == '\n' ? "\\0A" : std::string(1, c);
  }
  return hlo.Ops(
      "custom_call", operands_, results_,
      fmt::format("call_target_name = \"__gpu$xla.gpu.triton\", api_version = 4 : i32, "
                  "operand_layouts = {}, result_layouts = {}, output_operand_aliases = [{}], "
                  "backend_config = {{name = \"{}\", grid_x = {} : i32, grid_y = {} : i32, grid_z "
                  "= {} : i32, num_warps = {} : i32, num_stages = {} : i32, debug = false, ir = "
                  "\"{}\"}}",
                  RowMajorLayouts(operand_types), RowMajorLayouts(results_),
                  fmt::join(aliases_, ", "), name_, launch_.grid[0], launch_.grid[1],
                  launch_.grid[2], launch_.warps, launch_.stages, escaped));
}

Tile Kernel::Fresh(const std::string& element, const Shape& shape) {
  return {this, fmt::format("%{}", names_++), element, shape};
}

}  // namespace pentad::xla::triton
