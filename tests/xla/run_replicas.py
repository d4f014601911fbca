"""Runs a program that Pentad wrote as one of several jaxlib processes, which talk through gloo.

Usage: run_replicas.py PROGRAM ARGUMENTS.npz RESULTS.npz PORT PROCESSES INDEX. Each array has a row
for every replica, and RESULTS has this process's. The interfaces are private, so jaxlib is pinned.
"""

import sys
from pathlib import Path

import jax
import numpy as np
from jax._src import core
from jax._src.interpreters import mlir, pxla
from jaxlib import _jax, xla_client
from jaxlib.mlir import ir


def main():
    program, arguments_file, results_file, port = sys.argv[1:5]
    processes, index = map(int, sys.argv[5:])
    arguments = [*np.load(arguments_file).values()]
    replicas, address = len(arguments[0]), f"127.0.0.1:{port}"
    service = _jax.get_distributed_runtime_service(address, processes) if index == 0 else None
    peers = _jax.get_distributed_runtime_client(address, index)
    peers.connect()
    client = xla_client.make_cpu_client(
        distributed_client=peers,
        node_id=index,
        num_nodes=processes,
        collectives=_jax.make_gloo_tcp_collectives(peers, hostname="127.0.0.1"),
        num_devices=replicas // processes,
    )
    devices = sorted(client.devices(), key=lambda device: (device.process_index, device.id))
    options = xla_client.CompileOptions()
    options.num_replicas = replicas
    options.device_assignment = xla_client.DeviceAssignment.create(
        np.array([[device.id] for device in devices])
    )
    with mlir.make_ir_context():
        module = ir.Module.parse(Path(program).read_text())
        executable = client.compile_and_load(module, xla_client.DeviceList(tuple(devices)), options)

    own = [place for place, device in enumerate(devices) if device.process_index == index]
    everywhere = jax.NamedSharding(jax.sharding.Mesh(np.array(devices), "replica"), jax.P())

    def dealt(rows):
        # Each row is put on its device first, or all would get the first.
        parts = [jax.device_put(rows[place], devices[place]) for place in own]
        shape = core.ShapedArray(rows.shape[1:], rows.dtype)
        return pxla.batched_device_put(shape, everywhere, parts, [devices[place] for place in own])

    results = executable.execute_sharded([*map(dealt, arguments)])
    np.savez(results_file, *map(np.stack, results.disassemble_into_single_device_arrays()))
    peers.shutdown()
    if service:
        service.shutdown()


if __name__ == "__main__":
    main()
