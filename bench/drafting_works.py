"""The rows that set Pentad's drafting beside its plain search, on output that copies its input."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from contenders import Contender
from conversions import converted_for_pentad, download
from family_works import bart_token_counter, news_texts
from inference_works import newstest, t5_token_counter
from training_works import Prepare, Prepared
from translators import Texts, pentad_translator

GRAMMAR_PROMPT = "Fix the grammar: "


def both_searches(
    args: Namespace, model: Path, inputs: list[str], count_tokens: Callable[[list[str]], int]
) -> list[Contender]:
    texts = Texts([[text] for text in inputs], [], count_tokens)
    plain = pentad_translator(
        args, model, texts, "--beam=1", "--gin.Decoding.draft=False", name="Plain search"
    )
    plain.must_agree = True
    return [pentad_translator(args, model, texts, "--beam=1"), plain]


def summaries(args: Namespace, _: Path) -> Prepared:
    model, texts = download("facebook/bart-large-cnn"), news_texts(args, args.lines or 4)
    ours = converted_for_pentad(args, model, "bart", int8=False)
    title = f"bart-large-cnn, {len(texts):,} texts one at a time, greedy, f32"
    return title, both_searches(args, ours, texts, bart_token_counter(model))


def corrections(args: Namespace, _: Path) -> Prepared:
    model = download("google/flan-t5-base")
    lines = [GRAMMAR_PROMPT + line for line in newstest(args, args.lines or 20)]
    ours = converted_for_pentad(args, model, "flan-t5-base", int8=False)
    title = f"flan-t5-base, {len(lines):,} corrections one at a time, greedy, f32"
    return title, both_searches(args, ours, lines, t5_token_counter(model))


WORKS: dict[str, Prepare] = {"draft-summaries": summaries, "draft-grammar": corrections}
