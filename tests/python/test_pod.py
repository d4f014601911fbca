import subprocess
import sys

import numpy as np
import pytest

import pentad
from built import CHECKOUT, PLUGIN, PROGRAM, needs_plugin, output_of

LAUNCH = [PROGRAM, "launch", "-n", "3", "--", sys.executable]


@needs_plugin
def test_collectives_agree_with_numpy():
    pod = pentad.Pod(backend="xla", plugin=PLUGIN, devices=4)
    x = list(np.random.default_rng(0).integers(0, 99, (4, 8, 4)).astype("f4").transpose(0, 2, 1))
    pieces = [np.split(array, 4, axis=1) for array in x]
    for got, expected in [
        (pod.all_to_all(x, 1, 0), [np.concatenate([own[j] for own in pieces]) for j in range(4)]),
        (pod.all_reduce(x, [[0, 2], [1, 3]]), [x[0] + x[2], x[1] + x[3]] * 2),
        (pod.all_gather(x, -1), [np.concatenate(x, axis=-1)] * 4),
        (pod.reduce_scatter(x, 1), np.split(sum(x), 4, axis=1)),
        (pod.broadcast(x, 2), [x[2]] * 4),
        (pod.permute(x, [(0, 1), (1, 3)]), [0 * x[0], x[0], 0 * x[0], x[1]]),
    ]:
        np.testing.assert_array_equal(np.array(got), np.array(expected), strict=True)


def test_one_device_takes_a_bare_array():
    pod = pentad.Pod()
    assert pod.all_gather(np.arange(3, dtype=">f4")).tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="not float64"):
        pod.all_reduce(np.zeros(3))
    with pytest.raises(ValueError, match="floating-point"):
        pod.all_reduce(np.zeros(3, np.int32))
    with pytest.raises(ValueError, match="1 device"):
        pod.all_reduce([np.zeros(3, np.float32)] * 2)


def test_the_example_on_ranks():
    printed = output_of(*LAUNCH, CHECKOUT / "examples" / "all_to_all.py")
    assert printed == "3 devices. Device 0 heard from [0, 1, 2].\n"


@needs_plugin
def test_the_example_on_xla():
    printed = output_of(sys.executable, CHECKOUT / "examples" / "all_to_all.py", PLUGIN, 12)
    assert printed == f"12 devices. Device 0 heard from {list(range(12))}.\n"


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [
        ("raise KeyError(7)", 1, "KeyError: 7"),
        pytest.param(
            "raise SystemExit(3)",
            3,
            "exited with status 3",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="needs glibc"),
        ),
    ],
)
def test_a_failure_on_one_rank_ends_the_job(failure, status, message):
    script = f"""
import numpy, pentad
pod = pentad.Pod()
if pentad.process_index() == 1: {failure}
pod.all_reduce(numpy.ones(1, "float32"))
"""
    done = subprocess.run([*LAUNCH, "-c", script], capture_output=True, text=True, timeout=100)
    assert done.returncode == status
    assert "rank 1" in done.stderr
    assert message in done.stderr


def test_a_coordinator_that_comes_too_late_is_refused():
    pentad.Pod()
    for _ in range(2):
        with pytest.raises(ValueError, match="first call"):
            pentad.Pod(coordinator_address="127.0.0.1:1", process_count=2, process_index=1)
