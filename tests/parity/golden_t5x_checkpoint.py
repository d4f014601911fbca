"""Writes t5x_checkpoint/: one train state, saved in each of T5X's layouts by Orbax and TensorStore.

Every array counts upwards, so tests/checkpoint/t5x_checkpoint_test.cc knows what to expect.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"

import jax
import ml_dtypes
import msgpack
import numpy as np
import orbax.checkpoint as ocp
import tensorstore as ts

STEP = 1200


def counting(shape, dtype):
    values = np.arange(np.prod(shape, dtype=int)).reshape(shape) - 3
    return (values if np.issubdtype(dtype, np.integer) else values / 4).astype(dtype)


def train_state():
    slots = {
        "v_row": counting([6], np.float64),
        "v": counting([6, 5], np.float32),
        "m": np.zeros([1], np.float32),
    }
    return {
        "state": {
            "step": np.array(STEP, np.int32),
            "param_states": {
                "mlp": {"kernel": slots},
                "counts": counting([4], np.int64),
                "frozen": None,
            },
        },
        "target": {
            "mlp": {"kernel": counting([6, 5], np.float32)},
            "embedding": counting([4, 3, 5], ml_dtypes.bfloat16),
            "scale": counting([7], np.float16),
        },
    }


def flax_array(array):
    return msgpack.ExtType(1, msgpack.packb((array.shape, array.dtype.name, array.tobytes())))


def flax_pieces(array):
    pieces = np.array_split(array.reshape(-1), 3)
    return {
        "__msgpack_chunked_array__": True,
        "shape": {str(i): size for i, size in enumerate(array.shape)},
        "chunks": {str(i): flax_array(piece) for i, piece in enumerate(pieces)},
    }


def file_store(path):
    return {"driver": "file", "path": f"{path}/"}


def write_zarr(folder, name, array, **metadata):
    spec = {
        "driver": "zarr",
        "dtype": array.dtype.name,
        "metadata": {"shape": list(array.shape), **metadata},
    }
    stored = ts.open({**spec, "kvstore": file_store(folder / name)}, create=True).result()
    stored.write(array).result()
    return ts.Spec({**spec, "kvstore": file_store(name)}).to_json()


def write_legacy(folder):
    tree = train_state()
    target, slots = tree["target"], tree["state"]["param_states"]["mlp"]["kernel"]

    def move_to_zarr(owner, key, name, **metadata):
        owner[key] = write_zarr(folder, name, owner[key], **metadata)
        return owner[key]

    gzip, zstd = {"id": "gzip"}, {"id": "zstd"}
    move_to_zarr(target["mlp"], "kernel", "target.mlp.kernel", chunks=[4, 3], compressor=gzip)
    old = move_to_zarr(target, "embedding", "target.embedding", chunks=[4, 2, 4], compressor=zstd)
    # As T5X spelled it on Cloud Storage before TensorStore 0.1.14.
    old["path"] = "target.embedding"
    old["kvstore"] = {"driver": "gcs", "bucket": "t5x-dummy-bucket"}
    old["metadata"]["dtype"] = old.pop("dtype")
    # The first chunk equals the fill value, so TensorStore leaves it out.
    name = "state.param_states.counts"
    states = tree["state"]["param_states"]
    move_to_zarr(states, "counts", name, chunks=[1], compressor=None, dtype="<i8", fill_value=-3)
    assert not (folder / name / "0").exists()
    slots["v"] = flax_pieces(slots["v"])
    index = msgpack.packb({"version": 3, "optimizer": tree}, default=flax_array)
    (folder / "checkpoint").write_bytes(index)


def write_orbax(folder, chunk_bytes=None, **options):
    tree = train_state()
    mesh = jax.sharding.Mesh(np.array(jax.devices()), ["model"])
    halves = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("model"))
    tree["target"]["mlp"] = jax.device_put(tree["target"]["mlp"], halves)
    save_args = jax.tree.map(lambda _: ocp.SaveArgs(chunk_byte_size=chunk_bytes), tree)
    with tempfile.TemporaryDirectory() as model_dir:
        with ocp.CheckpointManager(
            model_dir,
            options=ocp.CheckpointManagerOptions(step_prefix="checkpoint"),
            item_handlers={"state": ocp.PyTreeCheckpointHandler(**options)},
        ) as manager:
            state = ocp.args.PyTreeSave(tree, save_args=save_args)
            manager.save(STEP, args=ocp.args.Composite(state=state))
        # The marker, which a local disk does not need, would record the temporary folder's path.
        markers = shutil.ignore_patterns("commit_success.txt")
        shutil.copytree(Path(model_dir) / f"checkpoint_{STEP}", folder, ignore=markers)


def write_deep_tree(folder, source):
    """Deals the keys of `source` to two processes, and merges them as Orbax does, in tiny nodes."""
    context = ts.Context()  # Keys can only be merged between stores that share one.

    def database(path, **config):
        spec = {"driver": "ocdbt", "base": file_store(path)}
        return ts.KvStore.open(
            {**spec, "config": config} if config else spec, context=context
        ).result()

    small = {"max_decoded_node_bytes": 120, "max_inline_value_bytes": 20}
    original, merged = database(source), database(folder, **small)
    keys = original.list().result()
    for process in range(2):
        part = database(folder / f"ocdbt.process_{process}", **small)
        with ts.Transaction(atomic=True) as transaction:
            for key in keys[process::2]:
                part.with_transaction(transaction)[key] = original[key]
        with ts.Transaction(atomic=True) as transaction:
            part.experimental_copy_range_to(merged.with_transaction(transaction)).result()
    assert ts.ocdbt.dump(merged.base).result()["versions"][-1]["root_height"] >= 2
    shutil.copy(source / "_METADATA", folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    out = parser.parse_args().out.resolve() / "t5x_checkpoint"
    shutil.rmtree(out, ignore_errors=True)
    write_legacy(out / "legacy")
    write_orbax(out / "folders", use_ocdbt=False)
    write_orbax(out / "ocdbt", use_ocdbt=True)
    write_orbax(out / "zarr3", chunk_bytes=32, use_ocdbt=True, use_zarr3=True)
    write_deep_tree(out / "deep" / "state", out / "ocdbt" / "state")


if __name__ == "__main__":
    main()
