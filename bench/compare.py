"""Times Pentad beside other programs that train and decode, and prints one table.

The programs take turns over several rounds, so that a machine whose speed drifts treats them alike.
"""

import argparse
import contextlib
import json
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "peers"))

import drafting_works
import family_works
import inference_works
import report
import training_works
import tuning_works
from contenders import PEERS, PENTAD, Contender, Turn, output_of, peer_command
from recipe import PRESETS
from telemetry import turn_off_telemetry

ROOT = Path(__file__).resolve().parent.parent
WORKS = training_works.WORKS | inference_works.WORKS | family_works.WORKS
WORKS |= tuning_works.WORKS | drafting_works.WORKS
CUSTOM = "custom"


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive whole number")
    return int(text)


def batch_shape(text: str) -> tuple[int, int, int]:
    if text.count(",") != 2:
        raise argparse.ArgumentTypeError(f"'{text}' is not BATCH,SOURCE,TARGET")
    batch_size, source_length, target_length = map(positive, text.split(","))
    return batch_size, source_length, target_length


def add_choices(parser: argparse.ArgumentParser, flag: str, choices: list[str]) -> None:
    def names(text: str) -> list[str]:
        if not set(text.split(",")) <= set(choices):
            raise argparse.ArgumentTypeError(f"choose from {','.join(choices)}")
        return list(dict.fromkeys(text.split(",")))

    parser.add_argument(flag, type=names, help=f"default: {','.join(choices)}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pentad", type=Path, default=ROOT / "build" / "pentad")
    parser.add_argument("--peers-only", action="store_true", help="leave Pentad out")
    add_choices(parser, "--rows", list(WORKS))
    add_choices(parser, "--peers", list(PEERS))
    parser.add_argument("--threads", type=positive, default=2)
    parser.add_argument("--rounds", type=positive, default=5)
    parser.add_argument("--steps", type=positive, help="of training, in each turn")
    parser.add_argument("--lines", type=positive, help="to translate in each turn")
    parser.add_argument(
        "--data-dir",
        type=Path,
        default=ROOT.parent / "shared" / "data",
        help="has wmt/newstest2014.eng, multi30k/train.en.gz and multi30k/train.de.gz",
    )
    parser.add_argument(
        "--cache",
        type=Path,
        default=ROOT / "build" / "bench-cache",
        help="for converted models and compiled programs",
    )
    parser.add_argument(
        "--runtimes",
        type=Path,
        default=ROOT / ".venv-runtimes",
        help="the virtual environment of ONNX Runtime, OpenVINO and llama.cpp",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="add every figure to this file")
    parser.add_argument("--write-docs", action="store_true", help="in docs/performance.md and .svg")
    custom = parser.add_argument_group("a training row of your own, in place of the others")
    custom.add_argument("--preset", choices=PRESETS)
    custom.add_argument("--vocab-size", type=positive)
    batches = custom.add_mutually_exclusive_group()
    batches.add_argument("--shape", type=batch_shape, help="BATCH,SOURCE,TARGET of random tokens")
    batches.add_argument("--data", type=Path, help="tab-separated pairs")
    args = parser.parse_args()

    is_custom = args.preset or args.vocab_size or args.shape or args.data
    if is_custom and args.rows:
        parser.error("--rows goes with none of --preset, --vocab-size, --shape and --data")
    args.rows = [CUSTOM] if is_custom else args.rows or list(WORKS)
    args.peers = args.peers or list(PEERS)
    if not args.pentad.is_file():
        parser.error(f"{args.pentad} does not exist: run ./run build")
    args.pentad = args.pentad.resolve()
    if args.data and not args.data.is_file():
        parser.error(f"{args.data} does not exist")
    if args.json and not args.json.parent.is_dir():
        parser.error(f"the folder {args.json.parent} does not exist")
    return args


def prepare_process(args: argparse.Namespace) -> None:
    """Keeps every contender on the same cores, whatever helper threads it starts."""
    if sys.platform == "linux":
        cores = sorted(os.sched_getaffinity(0))
        if args.threads > len(cores):
            raise SystemExit(f"--threads is {args.threads}, but {len(cores)} cores are available.")
        os.sched_setaffinity(0, cores[: args.threads])
    args.cache.mkdir(parents=True, exist_ok=True)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # It would slow the peers' start unfairly.
    os.environ.update(
        PYTHONPYCACHEPREFIX=str(args.cache.resolve() / "python"),
        JAX_PLATFORMS="cpu",
        JAX_COMPILATION_CACHE_DIR=str(args.cache.resolve() / "jax"),
        TORCHINDUCTOR_CACHE_DIR=str(args.cache.resolve() / "inductor"),
        NPROC=str(args.threads),
        OMP_NUM_THREADS=str(args.threads),
    )


def measure_limits(args: argparse.Namespace) -> dict[str, float]:
    threads = ["--threads", str(args.threads)]
    own = json.loads(output_of([str(args.pentad), "bench", "machine", *threads, "--json"]))
    by_torch = float(output_of(peer_command("torch_matmul.py", *threads)))
    return {"gflops": max(own["peak_gflops"], by_torch), "gigabytes": own["gigabytes_per_second"]}


def take_turns(contenders: Sequence[Contender], rounds: int) -> dict[str, list[Turn]]:
    turns: dict[str, list[Turn]] = {contender.name: [] for contender in contenders}
    for index in range(rounds):
        print(f"  round {index + 1} of {rounds}", file=sys.stderr)
        first = index % len(contenders)
        for contender in [*contenders[first:], *contenders[:first]]:
            turns[contender.name].append(contender.take_turn())
    return turns


def chosen(args: argparse.Namespace, contenders: Sequence[Contender]) -> list[Contender]:
    unwanted = {name for peer, name in PEERS.items() if peer not in args.peers}
    unwanted |= {PENTAD} if args.peers_only else set()
    return [contender for contender in contenders if contender.name not in unwanted]


def check_agreement(contenders: Sequence[Contender], rounds: int) -> None:
    """Says how many of a turn's outputs are Pentad's, so that a broken peer is noticed."""
    ours, *peers = contenders
    if ours.name != PENTAD or not ours.outputs:
        return
    for peer in peers:
        pairs = list(zip(ours.outputs, peer.outputs, strict=True))
        different = [pair for pair in pairs if pair[0] != pair[1]]
        if different and peer.must_agree:
            mine, theirs = different[0]
            raise SystemExit(f"The outputs differ.\n  {PENTAD}: {mine}\n  {peer.name}: {theirs}")
        same, total = (len(pairs) - len(different)) // rounds, len(pairs) // rounds
        print(f"  {peer.name}: {same} of {total} outputs are the same as Pentad's", file=sys.stderr)


def main() -> None:
    args = parse_arguments()
    turn_off_telemetry()
    prepare_process(args)
    results = report.Results.read(args.json)
    for row in args.rows:
        print(row, file=sys.stderr)
        # On a shared machine one reading can be half the limit.
        results.raise_limits(measure_limits(args))
        prepare = training_works.custom if row == CUSTOM else WORKS[row]
        with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as processes:
            try:
                title, contenders = prepare(args, Path(scratch))
            except FileNotFoundError as missing:
                print(f"  skipped: {missing.filename} is missing. See --data-dir.", file=sys.stderr)
                continue
            contenders = chosen(args, contenders)
            if all(contender.name == PENTAD for contender in contenders):
                print("  skipped: none of --peers runs it.", file=sys.stderr)
                continue
            for contender in contenders:
                processes.callback(contender.close)
                contender.warm_up()
            results.works[row] = report.Work(title, take_turns(contenders, args.rounds))
            check_agreement(contenders, args.rounds)
        results.works = {
            name: results.works[name] for name in [*WORKS, CUSTOM] if name in results.works
        }
        if args.json:
            results.write(args.json)
    print(report.markdown_table(results))
    if args.write_docs:
        report.write_docs(results, ROOT / "docs" / "performance.md")


if __name__ == "__main__":
    main()
