import os
import subprocess
import sys

import pytest


@pytest.fixture
def programs_of(tmp_path):
    """Runs a command of Pentad's, and gives the files of the programs that it writes."""

    def run(*words):
        folder = tmp_path / f"programs_{len([*tmp_path.glob('programs_*')])}"
        variables = {"VIRTUAL_ENV": sys.prefix, "PENTAD_CACHE_DIR": str(tmp_path / "cache")}
        command = [os.environ["PENTAD"], *words, "--dump", folder]
        subprocess.run(command, check=True, env=os.environ | variables, stdout=subprocess.DEVNULL)
        return sorted(folder.iterdir())

    return run


@pytest.fixture
def tpu_programs_of(programs_of):
    """Those of a small model's run, for TPUs that are not here."""

    def run(architecture, *words):
        model = {"t5": "T5Model", "transformer": "TransformerModel"}[architecture]
        sizes = ["embed_size=32", "num_heads=2", "mlp_size=64", "dropout_rate=0.1"]
        sizes += ["num_encoder_layers=2", "num_decoder_layers=1"]
        flags = [f"--gin.TrainingRun.architecture='{architecture}'", "--vocab-size", "128"]
        flags += ["--batch-size", "8", "--max-source-length", "16", "--max-target-length", "8"]
        flags += [f"--gin.{model}.{size}" for size in sizes]
        return programs_of("check", "--target", "tpu", *flags, *words)

    return run
