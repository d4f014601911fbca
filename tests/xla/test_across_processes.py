"""Pentad's programs on XLA's real collectives between processes."""

import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np

RUNNER = Path(__file__).with_name("run_replicas.py")


def run(program, arguments, processes):
    folder = program.parent
    np.savez(folder / "arguments.npz", *arguments)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    files = [folder / f"results_{index}.npz" for index in range(processes)]
    command = [sys.executable, RUNNER, program, folder / "arguments.npz"]
    started = [
        subprocess.Popen([*command, file, *map(str, (port, processes, index))])
        for index, file in enumerate(files)
    ]
    try:
        assert [process.wait(timeout=300) for process in started] == [0] * processes
    finally:
        for process in started:
            process.kill()
    return [
        np.concatenate(parts)
        for parts in zip(*(np.load(file).values() for file in files), strict=True)
    ]


def argument_types(program):
    found = re.findall(r"%arg\d+: tensor<((?:\d+x)*)(\w+)>", program.read_text())
    types = {"f32": np.float32, "i32": np.int32, "ui32": np.uint32}
    return [([*map(int, sizes.split("x")[:-1])], types[element]) for sizes, element in found]


def test_all_to_all_over_twelve_devices_arrives_in_order(programs_of):
    programs = programs_of("pod-test", "--backend", "xla", "--plugin", "cpu", "--devices", "12")
    program = next(file for file in programs if "all_to_all" in file.read_text())
    sent = [
        np.arange(12 * np.prod(shape, dtype=int)).reshape(12, *shape).astype(dtype)
        for shape, dtype in argument_types(program)
    ]
    # Device r gets piece r of each sender, from the first sender to the last.
    swapped = [x.reshape(12, 12, -1).swapaxes(0, 1).ravel() for x in sent if x[0].size % 12 == 0]
    results = run(program, sent, processes=2)
    assert any(np.array_equal(result.ravel(), x) for result in results for x in swapped)


def test_a_step_on_two_processes_gives_the_bits_of_one(tpu_programs_of):
    program = tpu_programs_of("t5", "--devices", "4", "--model-parallel", "2", "--zero", "3")[0]
    assert all(op in program.read_text() for op in ("all_gather", "reduce_scatter", "all_reduce"))
    random = np.random.default_rng(0)
    arguments = [
        (
            random.normal(0, 0.2, (4, *shape))
            if dtype == np.float32
            else random.integers(1, 3, (4, *shape))
        ).astype(dtype)
        for shape, dtype in argument_types(program)
    ]
    alone, together = run(program, arguments, processes=1), run(program, arguments, processes=2)
    assert len(alone) > 20
    for expected, actual in zip(alone, together, strict=True):
        assert np.isfinite(expected).all() and expected.any()
        np.testing.assert_array_equal(actual, expected)
