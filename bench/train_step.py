"""Times the same f32 training step in Pentad, PyTorch (eager and compiled) and JAX.

A step is the forward and backward passes with dropout, clipping and AdamW. The contenders take
turns over several rounds, so that a machine whose speed drifts treats them all alike.
"""

import argparse
import contextlib
import dataclasses
import json
import os
import pickle
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "peers"))

import sentencepiece

from contenders import PEER_COMMANDS, Peer, Pentad, Turn, torch_peak_gflops
from corpus import encode_pairs, read_pairs, train_vocabulary
from recipe import PRESETS
from report import markdown_table, summarise
from workload import Workload, random_batches, representative_batches

DATA_BATCH_SIZE = 128
STEPS_ON_SHAPE = 5
STEPS_ON_DATA = 16  # Enough to span the range of lengths.


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive whole number")
    return int(text)


def batch_shape(text: str) -> tuple[int, int, int]:
    if text.count(",") != 2:
        raise argparse.ArgumentTypeError(f"'{text}' is not BATCH,SOURCE,TARGET")
    batch_size, source_length, target_length = map(positive, text.split(","))
    return batch_size, source_length, target_length


def peer_names(text: str) -> list[str]:
    names = list(dict.fromkeys(text.split(",")))
    if not set(names) <= PEER_COMMANDS.keys():
        raise argparse.ArgumentTypeError(f"choose from {','.join(PEER_COMMANDS)}")
    return names


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    program = parser.add_mutually_exclusive_group()
    program.add_argument("--pentad", type=Path, default="build/pentad", help="default: %(default)s")
    program.add_argument("--peers-only", action="store_true", help="leave Pentad out")
    parser.add_argument(
        "--peers", type=peer_names, default=",".join(PEER_COMMANDS), help="default: %(default)s"
    )
    parser.add_argument("--preset", choices=PRESETS, default="transformer-tutorial")
    parser.add_argument("--vocab-size", type=positive, default=8000)
    batches = parser.add_mutually_exclusive_group()
    batches.add_argument(
        "--shape",
        type=batch_shape,
        default="128,16,16",
        help="BATCH,SOURCE,TARGET of random tokens without padding (default: %(default)s)",
    )
    batches.add_argument(
        "--data", type=Path, help=f"tab-separated pairs, in batches of {DATA_BATCH_SIZE}"
    )
    parser.add_argument("--threads", type=positive, default=2)
    parser.add_argument("--rounds", type=positive, default=5)
    parser.add_argument(
        "--steps",
        type=positive,
        help=f"in each turn (default: {STEPS_ON_SHAPE}, or {STEPS_ON_DATA} with --data)",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure here")
    args = parser.parse_args()

    args.steps = args.steps or (STEPS_ON_DATA if args.data else STEPS_ON_SHAPE)
    if not args.peers_only and not args.pentad.is_file():
        parser.error(f"{args.pentad} does not exist: run ./run build, or give --peers-only")
    if args.data and not args.data.is_file():
        parser.error(f"{args.data} does not exist")
    if args.json and not args.json.parent.is_dir():
        parser.error(f"the folder {args.json.parent} does not exist")
    return args


def confine_to_cores(count: int) -> None:
    """Keeps every contender on the same cores, whatever helper threads it starts."""
    if sys.platform == "linux":
        cores = sorted(os.sched_getaffinity(0))
        if count > len(cores):
            raise SystemExit(f"--threads is {count}, but only {len(cores)} cores are available.")
        os.sched_setaffinity(0, cores[:count])


def prepare(args: argparse.Namespace, scratch: Path) -> tuple[Workload, list[str]]:
    """Returns the peers' workload, and the arguments that give Pentad the same."""
    flags = {
        "--preset": args.preset,
        "--vocab-size": args.vocab_size,
        "--threads": args.threads,
        "--steps": args.steps,
    }
    if args.data:
        pairs = read_pairs(args.data)
        model = scratch / "vocabulary.model"
        model.write_bytes(train_vocabulary(pairs, args.vocab_size))
        examples = encode_pairs(sentencepiece.SentencePieceProcessor(model_file=str(model)), pairs)
        batches = representative_batches(examples, DATA_BATCH_SIZE, args.steps)
        flags |= {"--data": args.data, "--batch-size": DATA_BATCH_SIZE, "--vocab": model}
    else:
        batches = random_batches(args.shape, args.vocab_size, args.steps)
        flags |= {"--shape": ",".join(map(str, args.shape))}
    config = dataclasses.replace(PRESETS[args.preset], vocab_size=args.vocab_size)
    arguments = [str(word) for flag in flags.items() for word in flag]
    return Workload(config, batches, args.threads), arguments


def take_turns(contenders: list[Pentad | Peer], rounds: int) -> dict[str, list[Turn]]:
    for contender in contenders:
        print(f"Warming up {contender.name}", file=sys.stderr)
        contender.take_turn()
    turns: dict[str, list[Turn]] = {contender.name: [] for contender in contenders}
    for index in range(rounds):
        print(f"Round {index + 1} of {rounds}", file=sys.stderr)
        first = index % len(contenders)
        for contender in contenders[first:] + contenders[:first]:
            turns[contender.name].append(contender.take_turn())
    return turns


def main() -> None:
    args = parse_arguments()
    confine_to_cores(args.threads)
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as processes:
        workload, pentad_arguments = prepare(args, Path(scratch))
        peak_gflops = torch_peak_gflops(args.threads)
        workload_file = Path(scratch) / "workload.pickle"
        workload_file.write_bytes(pickle.dumps(workload))
        pentad = Pentad(args.pentad, pentad_arguments)
        peers = [
            processes.enter_context(contextlib.closing(Peer(name, workload, workload_file)))
            for name in args.peers
        ]
        turns = take_turns([*peers] if args.peers_only else [pentad, *peers], args.rounds)

    peak_gflops = max(peak_gflops, pentad.peak_gflops)
    rows = summarise(turns, peak_gflops, by_tokens=args.data is not None)
    versions = {peer.name: peer.version for peer in peers}
    batches = (
        f"batches of {DATA_BATCH_SIZE} from {args.data.name}"
        if args.data
        else "batch {} x {} x {}".format(*args.shape)
    )
    setting = (
        f"{args.preset}, {args.vocab_size:,} pieces, {batches}, f32, {args.threads} threads, "
        f"{args.rounds} rounds of {args.steps} steps"
    )
    print(f"{setting}.\nPeak matrix rate: {peak_gflops:.0f} GFLOP/s.")
    print("Peers: " + ", ".join(f"{name} {version}" for name, version in versions.items()) + ".")
    print(f"\n{markdown_table(rows)}")
    if args.json:
        results = [dataclasses.asdict(row) for row in rows]
        record = {"setting": setting, "versions": versions, "peak_gflops": peak_gflops}
        args.json.write_text(json.dumps(record | {"results": results}, indent=2) + "\n")


if __name__ == "__main__":
    main()
