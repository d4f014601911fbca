"""lm-evaluation-harness scores a multiple-choice task through the server, as transformers does."""

import json
import os
import subprocess
import sys

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from live import BUILD, SHARED, lines_of, run

MODEL = "google-t5/t5-small"
CHOICES = ["negative", "positive", "neither of the two"]


def test_each_choice_gets_the_log_likelihood_that_transformers_gives(tmp_path):
    if not SHARED.exists():
        pytest.skip("the real data in ../shared/data is absent")
    rows = [line.split("\t") for line in lines_of(SHARED / "glue/SST-2/dev.tsv")[1:41]]
    records = [{"text": text.strip(), "label": int(label)} for text, label in rows]
    (tmp_path / "rows.json").write_text(json.dumps(records))
    task = {
        "task": "sentiment",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": "rows.json"}, "cache_dir": "cache"},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "sst2 sentence: {{text}}</s>",
        "doc_to_choice": CHOICES,
        "doc_to_target": "label",
        "metric_list": [{"metric": "acc"}],
    }
    (tmp_path / "sentiment.yaml").write_text(json.dumps(task))
    tokenizer, model = (
        AutoTokenizer.from_pretrained(MODEL),
        AutoModelForSeq2SeqLM.from_pretrained(MODEL),
    )
    command = [BUILD / "pentad", "serve", "--model", MODEL, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = f"{server.stdout.readline().strip()}/v1/completions"
            run(
                *(sys.executable, "-m", "lm_eval", "--model", "local-completions"),
                *("--model_args", f"model={MODEL},base_url={url}", "--tasks", "sentiment"),
                *("--include_path", ".", "--log_samples", "--output_path", "out"),
                cwd=tmp_path,
                env={**os.environ, "HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"},
            )
        finally:
            server.terminate()

    (file,) = tmp_path.glob("out/**/samples_*.jsonl")
    samples = [json.loads(line) for line in lines_of(file)]
    assert len(samples) == len(records) and sum(sample["acc"] for sample in samples) >= 32
    for sample in samples:
        inputs = tokenizer(f"sst2 sentence: {sample['doc']['text']}", return_tensors="pt")
        for choice, (ours, _) in zip(CHOICES, sample["filtered_resps"], strict=True):
            labels = tokenizer(choice, add_special_tokens=False, return_tensors="pt").input_ids
            with torch.no_grad():
                theirs = -model(**inputs, labels=labels).loss.item() * labels.numel()
            assert float(ours) == pytest.approx(theirs, abs=1e-3)
