"""A server for other people's clients to talk to. ctest names the program in PENTAD."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

PROGRAM = Path(os.environ["PENTAD"])
MODEL = Path(__file__).resolve().parents[1] / "golden" / "model_format_1"
KEY = "sesame"
MARKUP = """<img src=x onerror="document.title='run'"></td><script>document.title='run'</script>"""


def pentad(*words, **options):
    done = subprocess.run([PROGRAM, *words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def inferred(lines, *flags):
    output = pentad("infer", "--model", MODEL, "--json", *flags, input="\n".join(lines))
    return [json.loads(line) for line in output.splitlines()]


@contextlib.contextmanager
def serving(*flags, model=MODEL, **variables):
    command = [PROGRAM, "serve", "--model", model, "--port", "0", *flags]
    environment = {**os.environ, **variables}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()
    assert server.returncode == 0
