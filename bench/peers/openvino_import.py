"""OpenVINO, whose import would otherwise send telemetry."""

import importlib

from telemetry import turn_off_telemetry

turn_off_telemetry()
openvino = importlib.import_module("openvino")
ops = importlib.import_module("openvino.opset13")
