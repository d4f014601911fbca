"""Reads what the installed Orbax and TensorStore write, in case their formats have moved."""

import os
import sys

from live import BUILD, HERE, run


def test_reads_fresh_checkpoints(tmp_path):
    run(sys.executable, HERE / "golden_t5x_checkpoint.py", "--out", tmp_path)
    environment = {**os.environ, "PENTAD_GOLDEN_DIR": str(tmp_path)}
    output = run(BUILD / "tests" / "checkpoint_test", "--gtest_filter=T5xGolden.*", env=environment)
    assert "[       OK ]" in output
