"""No TPU can be reached, so Pentad keeps to what JAX is known to give one."""

from pathlib import Path

import jax
import jax.numpy as jnp
from jax import lax
from op_vocabulary import vocabulary_of

OF_T5X = set((Path(__file__).parent.parent / "golden/t5x_tpu_ops.txt").read_text().splitlines())


def on_four_shards(function):
    mesh = jax.sharding.AbstractMesh((4,), ("x",))
    return jax.shard_map(function, mesh=mesh, in_specs=jax.P("x"), out_specs=jax.P("x"))


def collectives(x):
    return [
        lax.psum(x, "x") + x,
        lax.pmax(x, "x") + x,
        lax.all_gather(x, "x", tiled=True),
        lax.psum_scatter(x, "x", tiled=True),
        lax.all_to_all(x, "x", 0, 1, tiled=True),
        lax.dynamic_slice(x, (lax.axis_index("x"), 0), (1, 16)),
    ]


def experts(x):
    sizes = jnp.full(2, 8)
    return [
        lax.ragged_dot(x, jnp.stack([x, x]), sizes, precision)
        for precision in (lax.Precision.DEFAULT, lax.Precision.HIGHEST)
    ]


# Why T5X has no use for something, and a function for which JAX gives a TPU just that.
REASONS = {
    "T5X leaves its collectives to XLA's partitioner": on_four_shards(collectives),
    "Barriers order rematerialisation, chunks of the loss and ZeRO 3": lax.optimization_barrier,
    "T5X has no experts, whose rows are sorted": lambda x: lax.sort(
        (x, x.astype(jnp.int32)), is_stable=True
    ),
    "T5X has no experts, whose products are ragged": experts,
    "T5X embeds by one-hot products, and rewrites its caches whole": lambda x: [
        x[jnp.argmax(x, 0)],
        x.at[jnp.argmax(x, 0)].add(x),
    ],
    "Dropout's hash and the experts' ids are unsigned": lambda x: (
        [x - x, x * x, lax.min(x, x), x.astype(jnp.uint32), lax.select(x < x, x, x)]
        if x.dtype == jnp.uint32
        else []
    ),
    "In f32, Pentad's products are exact": lambda x: jnp.dot(x, x, precision="highest"),
}
# JAX gives a TPU none of these.
UNPROVEN = {
    "stablehlo.replica_id": "Pentad's devices are replicas, where JAX's are partitions",
}


def lowered_for_tpu(function):
    found = set()
    for dtype in (jnp.float32, jnp.bfloat16, jnp.int32, jnp.uint32):
        traced = jax.jit(function).trace(jax.ShapeDtypeStruct((16, 16), dtype))
        found |= vocabulary_of(traced.lower(lowering_platforms=("tpu",)).as_text())
    return found


def test_every_op_type_and_attribute_is_t5xs_or_has_a_reason(tpu_programs_of):
    mesh = ["--devices", "4", "--model-parallel", "2", "--zero", "3", "--rematerialize"]
    experts = ["--gin.TransformerModel.num_experts=16", "--devices", "2", "--micro-batches", "2"]
    programs = [
        *tpu_programs_of("t5", *mesh),
        *tpu_programs_of("t5", "--precision", "f32", "--optimizer", "adafactor"),
        *tpu_programs_of("t5", "--vocab-size", "600000", "--gin.PairData.validation_size=0"),
        *tpu_programs_of("transformer", *experts, "--gin.TransformerModel.rotary=True"),
    ]
    ours = set().union(*(vocabulary_of(program.read_text()) for program in programs))
    assert {
        "stablehlo.all_to_all",
        "chlo.ragged_dot",
        "chlo.top_k",
        "stablehlo.concatenate",
    } <= ours
    left = ours - OF_T5X
    for reason, function in REASONS.items():
        explained = left & lowered_for_tpu(function)
        assert explained, f"nothing needs the reason: {reason}"
        left -= explained
    unexplained = sorted(item for item in left if item.split()[0] not in UNPROVEN)
    assert not unexplained, ", ".join(unexplained)
    assert UNPROVEN.keys() <= left
