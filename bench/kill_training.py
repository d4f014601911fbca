"""Kills a training run again and again, and checks that it ends as an unbroken one does.

Each kill -9 comes at a random moment: while the run starts, resumes, trains, validates or saves.
After each, the newest checkpoint must be at least as new as any that was seen before the kill, and
every checkpoint must load.

    python3 bench/kill_training.py --pentad build/pentad --kills 200
"""

import argparse
import json
import random
import subprocess
import tempfile
import time
from pathlib import Path


def finished_steps(model: Path) -> list[int]:
    numbers = (folder.name.removeprefix("checkpoint_") for folder in model.glob("checkpoint_*"))
    return sorted(int(number) for number in numbers if number.isdigit())


def newest_step(model: Path) -> int:
    return max(finished_steps(model), default=0)


def train_command(pentad: str, model: Path, steps: int) -> list[str]:
    return [
        *(pentad, "train", "--data", str(model.parent / "pairs.tsv"), "--model-dir", str(model)),
        *("--steps", str(steps), "--batch-size", "8", "--vocab-size", "300", "--threads", "1"),
        *("--save-every", "2", "--log-every", "3", "--eval-every", "100"),
        "--gin.TransformerModel.embed_size=32",
        "--gin.TransformerModel.dropout_rate=0.1",
    ]


def kill_once(command: list[str], model: Path, chance: random.Random) -> None:
    seen = start = newest_step(model)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        # Counting in steps keeps the kills spread over the run on a machine of any speed.
        wanted = start + chance.choice([0, 2, 2, 4, 6])
        while seen < wanted and run.poll() is None:
            time.sleep(0.002)
            seen = max(seen, newest_step(model))
        time.sleep(chance.uniform(0, 0.1 if wanted == start else 0.02))
        seen = max(seen, newest_step(model))
        run.kill()
        log = run.communicate()[1]
    if run.returncode != -9 or "damaged" in log:
        raise SystemExit(f"the run ended before its kill, or met a damaged checkpoint:\n{log}")
    if newest_step(model) < seen:
        raise SystemExit(f"the finished checkpoint of step {seen} was lost")


def outcome(model: Path, steps: int) -> list[object]:
    last = model / f"checkpoint_{steps}"
    lines = map(json.loads, (model / "metrics.jsonl").read_text().splitlines())
    return [
        (last / "weights.safetensors").read_bytes(),
        (last / "optimizer.safetensors").read_bytes(),
        [(line["step"], line["loss"], line.get("valid_loss")) for line in lines],
        finished_steps(model),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pentad", default="build/pentad")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    steps = 10 * flags.kills + 100
    chance = random.Random(flags.seed)

    def pentad(*arguments: str) -> bytes:
        return subprocess.run([flags.pentad, *arguments], check=True, capture_output=True).stdout

    with tempfile.TemporaryDirectory() as folder:
        whole, broken = Path(folder, "whole"), Path(folder, "broken")
        Path(folder, "pairs.tsv").write_bytes(pentad("data", "demo", "--count", "300"))
        in_saves = 0
        for kill in range(flags.kills):
            leftovers = set(broken.glob("checkpoint_*.*"))
            kill_once(train_command(flags.pentad, broken, steps), broken, chance)
            in_saves += bool(set(broken.glob("checkpoint_*.*")) - leftovers)
            for step in finished_steps(broken):
                with tempfile.TemporaryDirectory() as copy:
                    pentad("convert", str(broken), copy, "--step", str(step), "--to", "pentad")
            print(f"kill {kill + 1}: at step {newest_step(broken)}", flush=True)
        for model in (broken, whole):
            pentad(*train_command(flags.pentad, model, steps)[1:])
        if outcome(broken, steps) != outcome(whole, steps):
            raise SystemExit("the killed run differs from the unbroken one")
    print(f"{flags.kills} kills, {in_saves} of them in a save: the same {steps} steps, bit for bit")


if __name__ == "__main__":
    main()
