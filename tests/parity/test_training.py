"""Training, metrics and stored files against live peers."""

import json
import os
import sys

import pytest
import sacrebleu
import sentencepiece
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from live import BUILD, HERE, SHARED, lines_of, pentad, run


@pytest.mark.parametrize(
    ("script", "program", "tests"),
    [
        ("golden_transformer.py", "train_test", "PyTorchParity.*"),
        ("golden_transformer.py --size tutorial", "train_test", "PyTorchParity.Cpu"),
        ("golden_metrics.py", "metrics_test", "-MetricsByName.*"),
        ("golden_named_metrics.py", "metrics_test", "MetricsByName.*"),
        ("golden_parquet.py", "io_test", "Parquet.*"),
        ("golden_gin.py", "gin_test", "*"),
        ("golden_hf_weights.py", "checkpoint_test", "HfWeights.*:TorchFile.*"),
        ("golden_adafactor.py", "train_test", "JaxParity.*"),
        ("golden_muon.py", "train_test", "Muon.*"),
        ("golden_t5.py", "interchange_test", "TransformersParity.*"),
        ("golden_t5.py --pretrained", "interchange_test", "TransformersParity.Logits"),
    ],
)
def test_against_fresh_goldens(script, program, tests, tmp_path):
    name, *flags = script.split()
    run(sys.executable, HERE / name, *flags, "--out", tmp_path)
    environment = {**os.environ, "PENTAD_GOLDEN_DIR": str(tmp_path)}
    output = run(BUILD / "tests" / program, f"--gtest_filter={tests}", env=environment)
    print(output)
    assert "[       OK ]" in output


@pytest.mark.parametrize("tokenizer", ["13a", "intl"])
@pytest.mark.parametrize("references", ["A", "B", "AB"])
def test_metrics_equal_sacrebleu(tokenizer, references):
    if not SHARED.exists():
        pytest.skip("the real data in ../shared/data is absent")
    hypothesis = SHARED / "wmt/generaltest2022.en-de.hyp.JDExploreAcademy.de"
    paths = [SHARED / f"wmt/generaltest2022.en-de.ref.{name}.de" for name in references]
    flags = [word for path in paths for word in ("--ref", path)]
    ours = json.loads(
        pentad("metrics", "--hyp", hypothesis, *flags, "--tokenize", tokenizer, "--json")
    )
    texts = lines_of(hypothesis), [lines_of(path) for path in paths]
    assert ours["bleu"] == pytest.approx(
        sacrebleu.corpus_bleu(*texts, tokenize=tokenizer).score, abs=5e-5
    )
    assert ours["chrf"] == pytest.approx(sacrebleu.corpus_chrf(*texts).score, abs=5e-5)


@pytest.fixture(scope="module")
def resumed_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "pairs.tsv").write_text(pentad("data", "demo", "--count", 500), encoding="utf-8")
    train = [
        "train",
        "--data",
        "pairs.tsv",
        "--model-dir",
        "m",
        "--steps",
        "30",
        "--log-every",
        "10",
    ]
    pentad(*train, "--stop-after", 15, cwd=folder)
    pentad(*train, cwd=folder)
    return folder / "m"


def test_tensorboard_reads_each_step_once(resumed_model):
    events = EventAccumulator(str(resumed_model / "train")).Reload()
    logged = [json.loads(line) for line in lines_of(resumed_model / "metrics.jsonl")]
    assert [event.step for event in events.Scalars("loss")] == [10, 20, 30]
    losses = [event.value for event in events.Scalars("loss")]
    assert losses == pytest.approx([line["loss"] for line in logged])
    assert events.Scalars("valid_chrf")[-1].value == pytest.approx(logged[-1]["valid_chrf"])


def test_other_libraries_open_a_checkpoint(resumed_model):
    checkpoint = resumed_model / "checkpoint_30"
    pieces = sentencepiece.SentencePieceProcessor(str(checkpoint / "vocabulary.model"))
    weights = load_file(checkpoint / "weights.safetensors")
    assert weights["token_embedder/embedding"].shape[0] == pieces.vocab_size()
    sentence = "¿Tu abogado vio veintiuna mesas azules?"
    ids = pentad("tokenize", "--vocab", resumed_model, input=sentence).split()
    assert [int(word) for word in ids] == pieces.encode(sentence)
