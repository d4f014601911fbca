"""Adapters, the encoder's output and Hugging Face's data sets, beside PEFT and transformers."""

import json
import sys

import datasets
import numpy as np
import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from live import BUILD, pentad

sys.path.insert(0, str(BUILD / "python"))
import pentad as module  # noqa: E402

BASE = "google/flan-t5-small"
PAIRS = [
    ("A dog runs across the grass.", "Ein Hund rennt über das Gras."),
    ("Two children are playing.", "Zwei Kinder spielen."),
    ("The old man reads a newspaper in the park.", "Der alte Mann liest im Park eine Zeitung."),
]


def base_model():
    return AutoModelForSeq2SeqLM.from_pretrained(BASE)


def logits_and_scores(model):
    tokenizer = AutoTokenizer.from_pretrained(BASE)
    logits, scores = [], []
    for source, target in PAIRS:
        with torch.inference_mode():
            result = model.eval()(**tokenizer(source, text_target=target, return_tensors="pt"))
        logits.append(result.logits[0])
        scores.append(-result.loss.item() * len(logits[-1]))
    return torch.cat(logits), scores


def assert_we_agree_with(theirs, adapter, merged):
    logits, scores = logits_and_scores(theirs)
    assert module.load(adapter).score(*zip(*PAIRS, strict=True)) == pytest.approx(scores, abs=1e-3)
    pentad("convert", adapter, merged, "--to", "hf")
    ours, _ = logits_and_scores(AutoModelForSeq2SeqLM.from_pretrained(merged))
    error, change = (
        (one - logits).norm() / logits.norm() for one in (ours, logits_and_scores(base_model())[0])
    )
    print(
        f"the logits are off by {error:.1e} of their norm; the adapter moves them by {change:.1e}"
    )
    assert error < 1e-5 < 1e-3 < change
    return scores


def test_peft_loads_ours(tmp_path):
    data = datasets.Dataset.from_list([{"translation": {"en": en, "de": de}} for en, de in PAIRS])
    module.train(
        data,
        tmp_path / "run",
        valid=data,
        source_column="en",
        target_column="de",
        init=BASE,
        lora=4,
        lora_alpha=6,
        lora_targets="query,key,value,out,wi,wo",
        steps=5,
        best_by="loss",
    )
    pentad("convert", tmp_path / "run", tmp_path / "peft", "--to", "peft")
    theirs = PeftModel.from_pretrained(base_model(), tmp_path / "peft")
    scores = assert_we_agree_with(theirs, tmp_path / "run", tmp_path / "merged")
    # Validation ran the adapter beside the weights, and not merged into them.
    lines = (tmp_path / "run/predictions/step_5.jsonl").read_text().splitlines()
    assert [json.loads(line)["target_score"] for line in lines] == pytest.approx(scores, abs=1e-3)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {
            "target_modules": "all-linear",
            "use_rslora": True,
            "rank_pattern": {"wo": 3},
            "exclude_modules": ["lm_head"],
        },
    ],
)
def test_we_load_pefts(tmp_path, settings):
    torch.manual_seed(0)
    theirs = get_peft_model(
        base_model(), LoraConfig(task_type="SEQ_2_SEQ_LM", r=5, lora_alpha=7, **settings)
    )
    for name, parameter in theirs.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=0.01)
    theirs.save_pretrained(tmp_path / "peft")
    assert_we_agree_with(theirs, tmp_path / "peft", tmp_path / "merged")


def test_encode_gives_transformers_states():
    tokenizer, encoder = AutoTokenizer.from_pretrained(BASE), base_model().eval().encoder
    sources = [source for source, _ in PAIRS]
    for source, states in zip(sources, module.load(BASE).encode(sources), strict=True):
        with torch.inference_mode():
            theirs = encoder(**tokenizer(source, return_tensors="pt")).last_hidden_state[0]
        np.testing.assert_allclose(states, theirs, atol=1e-5)
