"""A published model on XLA's CPU plugin, beside the cpu back end."""

import json

import pytest

from live import HERE, SHARED, lines_of, pentad

MODEL = "google/flan-t5-small"
PLUGINS = list(HERE.parents[1].glob(".venv-xla/lib/*/site-packages/xla_plugins/*/*.so"))

pytestmark = pytest.mark.skipif(
    not SHARED.exists() or not PLUGINS, reason="../shared/data or XLA's CPU plugin is absent"
)


def on_xla(*words, **options):
    return pentad(*words, "--backend", "xla", "--plugin", PLUGINS[0], **options)


def test_greedy_outputs_are_those_of_cpu():
    lines = lines_of(SHARED / "wmt/newstest2014.eng")[:40]
    text = "".join(f"translate English to German: {line}\n" for line in lines)
    flags = ["--beam", 1, "--max-length", 64, "--max-source-length", 128, "--batch-size", 8]
    infer = ["infer", "--model", MODEL, *flags]
    assert on_xla(*infer, input=text) == pentad(*infer, input=text)


def test_fine_tuning_in_bf16_follows_f32_and_lowers_the_loss(tmp_path):
    pairs = tmp_path / "pairs.tsv"
    pairs.write_text(pentad("data", "demo", "--count", 64), encoding="utf-8")
    train = ["train", "--init", MODEL, "--data", pairs, "--steps", 12, "--batch-size", 4]
    train += ["--log-every", 1, "--gin.PairData.validation_size=0"]
    pentad(*train, "--model-dir", tmp_path / "f32")
    on_xla(*train, "--model-dir", tmp_path / "bf16", "--precision", "bf16")
    losses = {
        name: [json.loads(line)["loss"] for line in lines_of(tmp_path / name / "metrics.jsonl")]
        for name in ("f32", "bf16")
    }
    print(losses)
    assert losses["bf16"] == pytest.approx(losses["f32"], rel=0.05)
    scores = [
        json.loads(
            pentad("eval", "--model", model, "--data", pairs, "--metric", "perplexity", "--json")
        )
        for model in (MODEL, tmp_path / "bf16")
    ]
    print([score["loss"] for score in scores])
    assert scores[1]["loss"] < 0.8 * scores[0]["loss"]
