"""schemathesis sends what the server's description allows and forbids, and checks each reply."""

import os
import subprocess
import sys
from pathlib import Path

from serving import KEY, serving

EXAMPLES = os.environ.get("PENTAD_OPENAPI_EXAMPLES", "10")


def test_schemathesis_finds_nothing(tmp_path):
    flags = ["--translates", "es:en", "--name", "numbers", "--max-length", "24"]
    with serving(*flags, PENTAD_API_KEY=KEY) as url:
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json"]
        command += [
            "--header",
            f"Authorization: Bearer {KEY}",
            "--seed",
            "1",
            "--max-examples",
            EXAMPLES,
        ]
        # A schema cannot count tokens, so the server must refuse some requests that it allows.
        command += ["--checks", "all", "--exclude-checks", "positive_data_acceptance"]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=False)
    assert done.returncode == 0, done.stdout
