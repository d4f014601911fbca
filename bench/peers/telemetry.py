"""Keeps the peers from reporting to their makers."""

import os
import sys


def turn_off_telemetry() -> None:
    """Call it before importing a peer. The variables reach child processes too."""
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", ORT_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1")
    # OpenVINO has no such variable, but does without this package if it cannot import it.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
