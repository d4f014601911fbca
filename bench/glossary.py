"""What a glossary does to `pentad translate`: the terms that appear, BLEU and the time.

The glossary is drawn from the references: English words that mostly come with one German noun.
"""

import argparse
import random
import re
import statistics
import string
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import sacrebleu

WORD = re.compile(r"[^\W_]+")


def terms_in(sources: list[str], references: list[str]) -> dict[str, str]:
    english = [
        {word for word in WORD.findall(line) if word.islower() and len(word) > 4}
        for line in sources
    ]
    german = [{word for word in WORD.findall(line)[1:] if word.istitle()} for line in references]
    left, right = (Counter(word for line in side for word in line) for side in (english, german))
    both = Counter(
        (a, b) for ours, theirs in zip(english, german, strict=True) for a in ours for b in theirs
    )
    terms: dict[str, str] = {}
    for (a, b), count in sorted(both.items(), key=lambda item: (-item[1], item[0])):
        if count >= 3 and 2 * count >= 0.6 * (left[a] + right[b]) and b not in terms.values():
            terms.setdefault(a, b)
    return terms


def padded(terms: dict[str, str], size: int) -> dict[str, str]:
    """With terms of one to three words that the text lacks. Many begin as its own terms do."""
    generator, result = random.Random(0), dict(terms)
    while len(result) < size:
        words = ["".join(generator.choices(string.ascii_lowercase, k=9)) for _ in range(2)]
        result[
            " ".join(
                [
                    generator.choice([*terms, ""] if len(result) % 2 else [""]),
                    *words[: 1 + len(result) % 2],
                ]
            ).strip()
        ] = words[0]
    return result


def shuffled(terms: dict[str, str]) -> dict[str, str]:
    """With translations that no model would choose, like a company's own names for things."""
    return dict(zip(terms, random.Random(0).sample([*terms.values()], len(terms)), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("references", type=Path)
    parser.add_argument("--pentad", default="build/pentad")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--lines", type=int, default=3003)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--first", type=int, default=5, help="run only so many of the glossaries")
    args, more_flags = parser.parse_known_args()
    sources, references = (
        file.read_text().splitlines() for file in (args.sources, args.references)
    )
    terms = terms_in(sources, references)
    stride = max(len(sources) // args.lines, 1)
    sources, references = sources[::stride][: args.lines], references[::stride][: args.lines]
    fifty = dict([*terms.items()][:50])
    glossaries = {
        "None": {},
        f"{len(terms):,} terms": terms,
        "50 terms": fifty,
        "Those, in 50,000": padded(fifty, 50000),
        "50 terms, shuffled": shuffled(fifty),
    }

    glossaries = dict([*glossaries.items()][: args.first])

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "text.txt").write_text("".join(f"{line}\n\n" for line in sources))
        (folder / "empty.txt").touch()

        def run(document: str, glossary: dict[str, str]) -> tuple[float, list[str]]:
            table = folder / "terms.tsv"
            table.write_text(
                "source\ttarget\n" + "".join(f"{a}\t{b}\n" for a, b in glossary.items())
            )
            command = [args.pentad, "translate", str(folder / document), "--model", args.model]
            command += ["--target-language", "de", *(["--glossary", str(table)] * bool(glossary))]
            start = time.perf_counter()
            output = subprocess.check_output(
                [*command, *more_flags], text=True, stderr=subprocess.DEVNULL
            )
            return time.perf_counter() - start, output.split("\n\n")[:-1]

        seconds: dict[str, list[float]] = {title: [] for title in glossaries}
        outputs = {}
        for _ in range(args.rounds):
            for title, glossary in glossaries.items():
                whole, outputs[title] = run("text.txt", glossary)
                seconds[title].append(whole - run("empty.txt", glossary)[0])

    # A term that is wrong for its sentence can only cost BLEU.
    wanted = [
        [terms[word] for word in WORD.findall(line.lower()) if word in terms] for line in sources
    ]
    agreed = [
        index
        for index, own in enumerate(wanted)
        if own and all(term in references[index] for term in own)
    ]
    print(f"{sum(map(bool, wanted))} lines have terms, and {len(agreed)} references agree.")
    print(
        "| Glossary | Uses | Appear | Without it | Displaced | BLEU | Where they agree | Seconds |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for title, glossary in glossaries.items():
        uses = [
            (index, glossary[word])
            for index, line in enumerate(sources)
            for word in WORD.findall(line.lower())
            if word in glossary
        ]
        shares = [
            f"{statistics.mean(term.lower() in lines[index].lower() for index, term in uses):.1%}"
            if uses
            else ""
            for lines in (outputs[title], outputs["None"])
        ]
        # A term in its right place displaces the model's own translation of its source.
        displaced = [
            terms[word].lower() not in outputs[title][index].lower()
            for index, line in enumerate(sources)
            for word in WORD.findall(line.lower())
            if word in glossary
            and glossary[word] != terms[word]
            and terms[word].lower() in outputs["None"][index].lower()
        ]
        shares.append(f"{statistics.mean(displaced):.1%}" if displaced else "")
        scores = [
            sacrebleu.corpus_bleu(
                [outputs[title][i] for i in part], [[references[i] for i in part]]
            ).score
            for part in (range(len(sources)), agreed)
        ]
        figures = [f"{figure:.1f}" for figure in (*scores, statistics.median(seconds[title]))]
        print(f"| {title} | {len(uses):,} | {' | '.join(shares + figures)} |")


if __name__ == "__main__":
    main()
