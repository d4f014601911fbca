"""TensorFlow Datasets opens what `pentad data import` writes, and gives the same rows."""

import json
import os
import sys
from pathlib import Path

os.environ["NO_GCE_CHECK"] = "true"
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np
import tensorflow_datasets as tfds

import live

tfds.core.utils.gcs_utils._is_gcs_disabled = True


def run_import(folder, name, split, columns, files):
    for file_name, text in files.items():
        (folder / file_name).write_text(text, encoding="utf-8")
    flags = ["--tfds_data_dir", folder, "--split", split]
    if columns:
        flags += ["--columns", columns]
    live.pentad("data", "import", name, *flags, *(folder / file_name for file_name in files))


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return [plain(item) for item in value]
    return value.decode() if isinstance(value, bytes) else value.item()


def rows_of(folder, name, split):
    order = tfds.ReadConfig(interleave_cycle_length=1)
    builder = tfds.builder_from_directory(folder / name.replace(":", "/"))
    direct = builder.as_dataset(split=split, read_config=order)
    loaded = tfds.load(name, split=split, data_dir=folder, download=False, read_config=order)
    rows = [plain(row) for row in tfds.as_numpy(direct)]
    assert rows == [plain(row) for row in tfds.as_numpy(loaded)]
    assert len(rows) == builder.info.splits[split].num_examples
    return rows


def test_aligned_files_replace_one_split(tmp_path):
    name = "wmt_t2t_translate/de-en:1.0.0"
    run_import(tmp_path, name, "train", "de,en", {"de": "alt\n", "en": "old\n"})
    run_import(tmp_path, name, "test", "de,en", {"de": "1999\n", "en": "1999\n"})
    run_import(tmp_path, name, "train", "de,en", {"de": "Grüße\tdich\n\n", "en": "Hello\nlone\n"})
    assert rows_of(tmp_path, name, "train+test") == [
        {"de": "Grüße\tdich", "en": "Hello"},
        {"de": "", "en": "lone"},
        {"de": "1999", "en": "1999"},
    ]


def test_numbers_are_typed_and_a_missing_label_is_filled(tmp_path):
    name = "glue/stsb:1.0.0"
    run_import(tmp_path, name, "train", "s,label=score,idx", {"a": "idx\ts\tscore\n7\tx\t2.500\n"})
    run_import(tmp_path, name, "test", "", {"a": "idx\ts\n8\ty\n"})
    assert rows_of(tmp_path, name, "train+test") == [
        {"idx": 7, "s": "x", "label": 2.5},
        {"idx": 8, "s": "y", "label": -1},
    ]


def test_squad_answers_are_lists_of_any_length(tmp_path):
    name = "squad/v1.1:3.0.0"
    for split, counts in {"train": [1], "validation": [2, 0]}.items():
        answer = {"text": "12", "answer_start": 3}
        questions = [{"id": "5", "question": "q", "answers": [answer] * n} for n in counts]
        document = {"data": [{"title": "t", "paragraphs": [{"context": "c", "qas": questions}]}]}
        run_import(tmp_path, name, split, "", {"a.json": json.dumps(document, indent=1)})
        shared = {"id": "5", "title": "t", "context": "c", "question": "q"}
        assert rows_of(tmp_path, name, split) == [
            shared | {"answers": {"text": ["12"] * n, "answer_start": [3] * n}} for n in counts
        ]


def test_a_large_split_has_several_shards(tmp_path):
    name = "notes:1.2.3"
    rows = [{"n": i, "text": chr(97 + i % 26) * 1_000_000} for i in range(70)]
    run_import(tmp_path, name, "train", "", {"a.jsonl": "\n".join(map(json.dumps, rows))})
    assert len(list((tmp_path / "notes" / "1.2.3").glob("*-of-00002"))) == 2
    assert rows_of(tmp_path, name, "train") == rows
