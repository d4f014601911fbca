"""Turns the contenders' timed turns into medians, ratios and a Markdown table."""

import statistics
from dataclasses import dataclass

from contenders import Pentad, Turn


@dataclass(frozen=True)
class Row:
    name: str
    step_seconds: float
    tokens_per_second: float
    spread: float  # The range of the rounds' speeds, over their median.
    speed_ratio: float  # To the fastest peer.
    peak_mib: float
    memory_ratio: float  # To the fastest peer.
    gflops: float
    share_of_peak: float
    rounds: list[Turn]


def summarise(turns: dict[str, list[Turn]], peak_gflops: float, by_tokens: bool) -> list[Row]:
    """Speed is tokens per second if `by_tokens`, and otherwise steps per second."""
    speeds = {
        name: [turn.tokens_per_second if by_tokens else 1 / turn.step_seconds for turn in rounds]
        for name, rounds in turns.items()
    }
    speed = {name: statistics.median(values) for name, values in speeds.items()}
    memory = {name: max(turn.peak_mib for turn in rounds) for name, rounds in turns.items()}
    fastest_peer = max(turns.keys() - {Pentad.name}, key=lambda name: speed[name])

    def row(name: str, rounds: list[Turn]) -> Row:
        gflops = statistics.median(turn.gflops for turn in rounds)
        return Row(
            name=name,
            step_seconds=statistics.median(turn.step_seconds for turn in rounds),
            tokens_per_second=statistics.median(turn.tokens_per_second for turn in rounds),
            spread=(max(speeds[name]) - min(speeds[name])) / speed[name],
            speed_ratio=speed[name] / speed[fastest_peer],
            peak_mib=memory[name],
            memory_ratio=memory[name] / memory[fastest_peer],
            gflops=gflops,
            share_of_peak=gflops / peak_gflops,
            rounds=rounds,
        )

    return [row(name, rounds) for name, rounds in turns.items()]


def markdown_table(rows: list[Row]) -> str:
    lines = [
        "| | Step (s) | Tokens/s | Spread | Speed | Peak MiB | Memory | GFLOP/s | Of peak |",
        "|---|" + "--:|" * 8,
    ]
    lines += [
        f"| {row.name} | {row.step_seconds:.3f} | {row.tokens_per_second:,.0f} | {row.spread:.0%} "
        f"| {row.speed_ratio:.2f}x | {row.peak_mib:,.0f} | {row.memory_ratio:.2f}x "
        f"| {row.gflops:.0f} | {row.share_of_peak:.0%} |"
        for row in rows
    ]
    legend = (
        "Medians over the rounds; the spread is their range. "
        "Speed and memory are relative to the fastest peer."
    )
    return "\n".join([*lines, "", legend])
