"""Turns the contenders' timed turns into a Markdown table and a chart."""

import html
import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median

from contenders import PENTAD, Turn


@dataclass(frozen=True)
class Work:
    title: str
    turns: dict[str, list[Turn]]

    def speed(self, name: str) -> float:
        return median(turn.speed() for turn in self.turns[name])

    def fastest_peer(self) -> str:
        return max(self.turns.keys() - {PENTAD}, key=self.speed)

    def ratio(self, name: str) -> float:
        return self.speed(name) / self.speed(self.fastest_peer())


@dataclass
class Results:
    limits: dict[str, float] = field(default_factory=dict)  # By the field of Turn that they bound.
    works: dict[str, Work] = field(default_factory=dict)

    @staticmethod
    def read(path: Path | None) -> "Results":
        if path is None or not path.exists():
            return Results()
        try:
            stored = json.loads(path.read_text())
            works = {
                row: Work(
                    work["title"],
                    {name: [Turn(**t) for t in turns] for name, turns in work["turns"].items()},
                )
                for row, work in stored["works"].items()
            }
            return Results(stored["limits"], works)
        except (ValueError, KeyError, TypeError):
            raise SystemExit(f"{path} holds something else. Give --json a new file.") from None

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=2) + "\n")

    def raise_limits(self, measured: dict[str, float]) -> None:
        self.limits = {name: max(rate, self.limits.get(name, 0)) for name, rate in measured.items()}


def table_row(work: Work, name: str, limits: dict[str, float]) -> str:
    turns = work.turns[name]
    speeds = [turn.speed() for turn in turns]
    share = max(median(getattr(t, rate) for t in turns) / limit for rate, limit in limits.items())
    ratio = f"{work.ratio(name):.2f}"
    cells = [
        work.title if name == next(iter(work.turns)) else "",
        name,
        f"{median(turn.seconds for turn in turns):.3g}",
        f"{work.speed(name):,.0f}" if turns[0].tokens else "",
        f"{(max(speeds) - min(speeds)) / work.speed(name):.0%}",
        f"**{ratio}**" if name == PENTAD else ratio,
        f"{max(turn.peak_mib for turn in turns):,.0f}",
        f"{share:.0%}" if share else "",
    ]
    return f"| {' | '.join(cells)} |"


def markdown_table(results: Results) -> str:
    return "\n".join(
        [
            "| Work | Program | Seconds | Tokens/s | Spread | Speed | Peak MiB | Of the limit |",
            "|---|---|" + "--:|" * 6,
            *(
                table_row(w, name, results.limits)
                for w in results.works.values()
                for name in w.turns
            ),
            "",
            f"The limits are {results.limits['gflops']:.0f} GFLOP/s of f32 matmuls and "
            f"{results.limits['gigabytes']:.1f} GB/s read from memory.",
        ]
    )


def chart(results: Results) -> str:
    """A bar for each work, of Pentad's speed over the fastest peer's. Long ones are cut short."""
    works = [work for work in results.works.values() if PENTAD in work.turns]
    left, unit, longest, pitch = 350, 80, 3.5, 26
    bottom = 40 + pitch * len(works)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="800" height="{bottom + 10}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22" font-weight="bold">Speed over that of the fastest peer</text>',
    ]
    for index, work in enumerate(works):
        top, ratio = 36 + pitch * index, work.ratio(PENTAD)
        width = round(unit * min(ratio, longest))
        parts += [
            f'<text x="{left - 8}" y="{top + 14}" text-anchor="end">'
            f"{html.escape(work.title)}</text>",
            f'<rect x="{left}" y="{top}" width="{width}" height="18" fill="#2f6fb0"/>',
            f'<text x="{left + max(width, unit) + 6}" y="{top + 14}">'
            f"{'… ' if ratio > longest else ''}{ratio:.2f}x {work.fastest_peer()}</text>",
        ]
    parts += [
        f'<path d="M{left + unit} 30V{bottom}" stroke="black" stroke-dasharray="3"/>',
        "</svg>",
    ]
    return "\n".join(parts) + "\n"


def write_docs(results: Results, page: Path) -> None:
    marked = re.compile(r"(?<=<!-- bench -->\n).*?(?=<!-- /bench -->)", re.DOTALL)
    page.write_text(marked.sub(lambda _: markdown_table(results) + "\n", page.read_text()))
    page.with_suffix(".svg").write_text(chart(results))
