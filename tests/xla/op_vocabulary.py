"""What a StableHLO module is made of."""

import re

from jax._src.interpreters import mlir
from jaxlib.mlir import ir


def vocabulary_of(text):
    """Each op alone, with each of its element types, and with each attribute and named value."""
    found = set()

    def note(op):
        found.add(op.name)
        for value in [*op.operands, *op.results]:
            if isinstance(value.type, ir.RankedTensorType):
                found.add(f"{op.name} of {value.type.element_type}")
        for name in op.attributes:
            found.add(f"{op.name} with {name}")
            for word in re.findall(r"#\w+<\w+ (\w+)>", str(op.attributes[name])):
                found.add(f"{op.name} with {name} {word}")
        return ir.WalkResult.ADVANCE

    with mlir.make_ir_context():
        ir.Module.parse(text).operation.walk(note)
    return {item for item in found if not item.startswith(("builtin.", "func."))}
