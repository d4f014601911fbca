"""Runs a StableHLO module that Pentad wrote, and the Triton kernels in it, with NumPy.

Usage: interpret.py FOLDER. It reads module.mlir and argument_N, and writes result_N. Reals are
rounded to their types, results start as NaN, and an access outside an array is an error.
"""

import itertools
import re
import sys
from pathlib import Path

import numpy as np

INTEGERS = {"i1": np.bool_, "i32": np.int32, "ui32": np.uint32, "i64": np.int64}
OP = re.compile(r'\s*(?:(%.*?) = )?"([\w.]+)"\((.*?)\)(.*)', re.S)
ELEMENTWISE = {
    np.add: "add addi addf",
    np.subtract: "subtract subi subf",
    np.multiply: "multiply muli mulf",
    np.divide: "divide divf",
    np.maximum: "maximum maxsi",
    np.fmax: "maxnumf",
    np.minimum: "minimum",
    np.bitwise_xor: "xor xori",
    np.bitwise_and: "andi",
    np.negative: "negate",
    np.exp: "exponential",
    np.tanh: "tanh",
    np.where: "select",
    (lambda a, b: np.trunc(a / b)): "divsi",
    (lambda a, b: a.astype(np.uint32) >> b.astype(np.uint32)): "shift_right_logical shrui",
    (lambda a, b: a.astype(np.uint32) < b.astype(np.uint32)): "cmpi",
    (lambda a: a): "convert extf truncf extsi splat broadcast optimization_barrier",
}
FUNCTIONS = {name: function for function, names in ELEMENTWISE.items() for name in names.split()}


def types_in(text):
    found = re.findall(r"(?:tensor<((?:\d+x)*))?(!tt\.ptr<\w+>|\w+)>?", text)
    return [(element, [*map(int, sizes.split("x")[:-1])]) for sizes, element in found]


def as_type(x, element):
    x = np.asarray(x)
    if element in INTEGERS:
        return x.astype(INTEGERS[element])
    x = x.astype(np.float16 if element == "f16" else np.float32).astype(np.float32)
    if element == "bf16":
        bits = x.view(np.uint32)
        x = np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000, np.uint32).view(np.float32)
    return x


def from_bytes(data, element, shape):
    if element == "bf16":
        raise SystemExit("Arguments in bf16 are not supported.")
    return np.frombuffer(data, INTEGERS.get(element, np.float32)).reshape(shape)


def numbers(text, name):
    found = re.search(rf"\b{name} = (?:array<i\d+:?|\[)?([-\d, ]*)", text)[1]
    return [int(number) for number in found.split(",") if number.strip()]


def parse(lines):
    """Gives (results, op, operands, the rest of its text, a loop's body) until a region ends."""
    ops = []
    for line in lines:
        if line.startswith("}"):
            return ops, line
        results, op, operands, rest = OP.match(line).groups()
        body = None
        if op == "tt.reduce":
            rest += "".join(itertools.islice(lines, 3))
        if op == "scf.for":
            body, closing = parse(lines)
            body, rest = (re.findall(r"%\d+", rest), body), closing
        results = (results or "").split(", ")
        if ":" in results[0]:
            name, count = results[0].split(":")
            results = [f"{name}#{index}" for index in range(int(count))]
        types = types_in(rest[rest.rindex("-> (") + 4 :].partition(")")[0])
        operands = [name for name in operands.split(", ") if name]
        ops.append((results, op.partition(".")[2], operands, rest, types, body))
    return ops, ""


def constant(text, element, shape):
    literal = re.search(r'value = (?:dense<)?"?([^">: ]+)', text)[1]
    if 'dense<"0x' in text:
        return from_bytes(bytes.fromhex(literal[2:]), element, shape)
    return np.uint32(int(literal, 16)).view(np.float32) if "0x" in literal else float(literal)


def places_of(pointers, mask):
    memory, offsets = pointers
    places = np.broadcast_to(offsets, mask.shape)[mask]
    assert ((places >= 0) & (places < memory.size)).all(), "an access is outside its array"
    return memory, places


def in_kernel(op, x, text, shape, place):
    """The ops of Triton that are not elementwise. A pointer is an array and offsets into it."""
    everywhere = np.ones(np.shape(x[0][1]), bool) if x and isinstance(x[0], tuple) else None
    match op:
        case "get_program_id":
            return place[numbers(text, "axis")[0]]
        case "make_range":
            return np.arange(shape[0])
        case "expand_dims":
            return x[0].reshape(shape)
        case "trans":
            return x[0].T
        case "dot":
            return x[0] @ x[1] + x[2]
        case "elementwise_inline_asm":
            return (np.exp2 if "ex2" in text else np.log2)(x[0])
        case "load":
            mask = x[1] if len(x) > 1 else everywhere
            memory, places = places_of(x[0], mask)
            loaded = np.array(x[2]) if len(x) > 1 else np.zeros(shape, memory.dtype)
            loaded[mask] = memory[places]
            return loaded
        case "store":
            mask = x[2] if len(x) > 2 else everywhere
            memory, places = places_of(x[0], mask)
            memory[places] = x[1][mask]
            return None
        case "atomic_rmw":
            np.add.at(*places_of(x[0], everywhere), x[1][everywhere])
            return x[1]
    raise SystemExit(f"There is no op {op}.")


def launch(x, text, types):
    source = re.search(r'\bir = "(.*?)"', text)[1].replace("\\22", '"').split("\\0A")
    ops, _ = parse(iter(source[2:-4]))
    results = [np.full(shape, np.nan, np.float32) for _, shape in types]
    for result, operand in re.findall(r"indices = \[(\d+)\], operand_index = (\d+)", text):
        results[int(result)] = np.array(x[int(operand)])
    arrays = {f"%in{i}": array for i, array in enumerate(x)}
    arrays |= {f"%out{i}": array for i, array in enumerate(results)}
    pointers = {name: (array.reshape(-1), 0) for name, array in arrays.items()}
    for place in itertools.product(*(range(numbers(text, f"grid_{a}")[0]) for a in "xyz")):
        run(ops, dict(pointers), place)
    return results


def ragged_dot(left, right, sizes, contracted, shape):
    """Rows past the last group are unspecified."""
    result = np.full(shape, np.nan, np.float32)
    for group, end in enumerate(np.cumsum(sizes)):
        rows = slice(end - sizes[group], end)
        if right.ndim == 2:
            result[group] = left[rows].T @ right[rows]
        else:
            result[rows] = left[rows] @ (right[group] if contracted == 1 else right[group].T)
    return result


def in_module(op, x, text, shape):
    match op:
        case "iota":
            return np.arange(shape[0])
        case "reshape":
            return x[0].reshape(shape)
        case "broadcast_in_dim":
            places = numbers(text, "broadcast_dimensions")
            sizes = [size if axis in places else 1 for axis, size in enumerate(shape)]
            return x[0].transpose(np.argsort(places)).reshape(sizes)
        case "compare":
            direction = re.search(r"<comparison_direction (\w+)", text)[1]
            return {"EQ": np.equal, "NE": np.not_equal, "LT": np.less}[direction](*x)
        case "gather":
            return x[0][np.clip(x[1], 0, len(x[0]) - 1)]
        case "scatter":
            table = np.array(x[0])
            np.add.at(table, x[1], x[2])
            return table
        case "ragged_dot":
            return ragged_dot(*x, numbers(text, "rhs_contracting_dimensions")[0], shape)
        case "pad":
            return np.pad(x[0], [(0, high) for high in numbers(text, "edge_padding_high")])
        case "slice":
            return x[0][
                tuple(map(slice, numbers(text, "start_indices"), numbers(text, "limit_indices")))
            ]
    raise SystemExit(f"There is no op {op}.")


def run(ops, values, place=None):
    for results, op, operands, text, types, body in ops:
        x = [values[name] for name in operands]
        element, shape = types[0] if types else ("", [])
        if op in ("yield", "return"):
            return x
        if element.startswith("!"):
            offsets = x[0][1] + x[1].astype(np.int64) if op == "addptr" else x[0][1]
            values[results[0]] = (x[0][0], np.broadcast_to(offsets, shape))
            continue
        if op == "for":
            made = x[3:]
            for index in np.arange(*x[:3], dtype=np.int32):
                values |= dict(zip(body[0], [index, *made], strict=True))
                made = run(body[1], values, place)
        elif op == "custom_call":
            made = launch(x, text, types)
        elif op == "sort":
            made = [array[np.argsort(x[0], kind="stable")] for array in x]
        elif op == "constant":
            made = [constant(text, element, shape)]
        elif op == "reduce":
            combine = FUNCTIONS[re.search(r'%c = "\w+\.(\w+)', text)[1]]
            made = [combine.reduce(x[0], tuple(numbers(text, "axis" if place else "dimensions")))]
        elif op in FUNCTIONS:
            made = [FUNCTIONS[op](*x)]
        else:
            made = [
                in_kernel(op, x, text, shape, place) if place else in_module(op, x, text, shape)
            ]
        for name, value, (element, shape) in zip(results, made, types, strict=False):
            values[name] = np.broadcast_to(as_type(value, element), shape)
    return None


def main():
    np.seterr(all="ignore")
    folder = Path(sys.argv[1])
    _, signature, *lines = (folder / "module.mlir").read_text().splitlines()
    values = {}
    for index, text in re.findall(r"%arg(\d+): (tensor<.*?>)", signature):
        data = (folder / f"argument_{index}").read_bytes()
        values[f"%arg{index}"] = from_bytes(data, *types_in(text)[0])
    for index, result in enumerate(run(parse(iter(lines[:-2]))[0], values)):
        (folder / f"result_{index}").write_bytes(result.tobytes())


if __name__ == "__main__":
    main()
