"""Writes tasks.json: what seqio and t5 make of made-up examples and records."""

import argparse
import json
import os
import random
from pathlib import Path
from unittest import mock

# Nothing here needs an accelerator or Google's storage, so nothing should look for them.
os.environ.update(JAX_PLATFORMS="cpu", NO_GCE_CHECK="true", TFDS_DISABLE_GCS="1")

import seqio
import tensorflow as tf
import tensorflow_datasets as tfds

tfds.core.utils.gcs_utils._is_gcs_disabled = True

# Registering the tasks would otherwise open the stock vocabulary on Google's storage.
with mock.patch("seqio.SentencePieceVocabulary", lambda *_, **__: seqio.ByteVocabulary()):
    import t5.data.mixtures  # noqa: F401
    from t5.data import postprocessors, preprocessors

PAIR = {"sentence1": "One, first.", "sentence2": "Two  é."}
NLI = {"premise": "It rains.", "hypothesis": "It is wet."}
WMT = ("wmt_t2t_ende", "wmt14_ende", "wmt14_enfr", "wmt15_enfr", "wmt16_enro", "wmt19_ende")
THREE_WAY = ("mnli", "mnli_matched", "mnli_mismatched", "ax")
TRANSLATION = {"en": "A cat.", "de": "Eine Katze.", "fr": "Un chat.", "ro": "O pisică."}
WSC = {"text": "Ann thanked the cook because she was full .", "span1_text": "the cook",
       "span1_index": 2, "span2_text": "she", "span2_index": 5, "idx": 0}  # fmt: skip
RECORD = {
    "passage": 'Ann left.\n@highlight\nBo said "no"\n@highlight\nCy came\n@highlight\nEnd',
    "query": "@placeholder left",
    "entities": ["Ann", "Bo", "Cy"],
    "idx": {"passage": 3, "query": 4},
}
MULTIRC = {
    "paragraph": "<b>Sent 1: </b>Hi.<br><b>Sent 2: </b>Bye.<br>",
    "question": "Who?",
    "answer": "Ann",
    "idx": {"paragraph": 1, "question": 2, "answer": 3},
}


def labelled(fields, classes):
    return [{"idx": 0, **fields, "label": label} for label in range(-1, classes)]


RECORDS = {
    **{f"{name}_v003": [TRANSLATION] for name in WMT},
    "cnn_dailymail_v002": [{"article": "Long {story}.", "highlights": "Short .\nTwo ."}],
    "squad_v010_allanswers": [
        {"id": "1", "question": question, "context": context, "answers": {"text": answers}}
        for question, context, answers in [
            ("Who's there?", '"Ann" (b. 1990)\tcame—late, $5_a.', ["Ann (b.", "Ann"]),
            (" why", "no  stop\n", ["$5"]),
        ]
    ],
    "glue_cola_v002": labelled({"sentence": "Fine."}, 2),
    "glue_sst2_v002": labelled({"sentence": "good film "}, 2),
    "glue_mrpc_v002": labelled(PAIR, 2),
    "glue_qqp_v002": labelled({"question1": "Why?", "question2": "How?"}, 2),
    "glue_stsb_v002": [
        {**PAIR, "idx": 0, "label": label} for label in (-1.0, 0.0, 0.1, 0.3, 2.5, 2.7, 3.333, 5.0)
    ],
    **{f"glue_{n}_v002": labelled(NLI, 3) for n in THREE_WAY},
    "glue_qnli_v002": labelled({"question": "Who?", "sentence": "Ann."}, 2),
    "glue_rte_v002": labelled(PAIR, 2),
    "glue_wnli_v002": labelled(PAIR, 2),
    "super_glue_boolq_v102": labelled({"question": "is it", "passage": "It is."}, 2),
    "super_glue_cb_v102": labelled(NLI, 3),
    "super_glue_copa_v102": labelled(
        {"premise": "It fell.", "choice1": "Wind.", "choice2": "Sun.", "question": "cause"}, 2
    ),
    "super_glue_multirc_v102": labelled(MULTIRC, 2),
    "super_glue_record_v102": [{**RECORD, "answers": answers} for answers in (["Ann", "Bo"], [])],
    "super_glue_rte_v102": labelled(NLI, 2),
    "super_glue_wic_v102": labelled({**PAIR, "word": "one", "start1": 0}, 2),
    "super_glue_axb_v102": labelled(PAIR, 2),
    "super_glue_axg_v102": labelled(NLI, 2),
    "super_glue_wsc_v102_simple_train": labelled(WSC, 2)[1:],
    "super_glue_wsc_v102_simple_eval": labelled(WSC, 2),
    "dpr_v001_simple": labelled(
        {"sentence": "The hen saw him, so he hid as he does.", "pronoun": "he",
         "candidates": ["The hen", "him"]}, 2
    )[1:],
}  # fmt: skip


def flatten(record, prefix=""):
    """A record as a tf.Example holds it."""
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update(flatten(value, f"{prefix}{key}/"))
        else:
            flat[prefix + key] = value if isinstance(value, list) else [value]
    return flat


def as_tensors(value):
    if isinstance(value, dict):
        return {key: as_tensors(item) for key, item in value.items()}
    return tf.constant(value, tf.string if isinstance(value, list) else None)


def task_text(name, record):
    dataset = tf.data.Dataset.from_tensors(as_tensors(record))
    for step in seqio.TaskRegistry.get(name).preprocessors:
        if step is seqio.preprocessors.tokenize:
            break
        dataset = step(dataset)
    examples = []
    for example in dataset.as_numpy_iterator():
        examples.append({key: example[key].decode() for key in ("inputs", "targets")})
        if len(example.get("answers", ())) > 0:
            examples[-1]["answers"] = [answer.decode() for answer in example["answers"]]
    return {"record": flatten(record), "examples": examples}


def tasks():
    return {
        name: {
            "tfds_name": seqio.TaskRegistry.get(name).source.tfds_dataset.name,
            "cases": [task_text(name, record) for record in records],
        }
        for name, records in RECORDS.items()
    }


def mixtures():
    rates = {}
    for name in (
        "glue_v002_proportional",
        "super_glue_v102_proportional",
        "glue_mnli_and_dev_v002",
    ):
        mixture = seqio.MixtureRegistry.get(name)
        rates[name] = {task.name: mixture.get_rate(task) for task in mixture.tasks}
    return rates


def referents():
    return [
        [said, meant, postprocessors.wsc_simple(said, {"targets_pretokenized": meant})]
        for said in ("The Cook", "cook's hat", "old cook", "Ann", "the", "")
        for meant in ("the cook", "a cook's hat")
    ]


def packing():
    rng = random.Random(0)

    def tokens(most):
        return [rng.randint(3, 9) for _ in range(rng.choice([0, 0, 1, 2, most - 1]))] + [1]

    examples = [{"inputs": tokens(7), "targets": tokens(5)} for _ in range(40)]
    both = {"inputs": 7, "targets": 5}
    cases = []
    for layout, converter, lengths in [
        ("encoder_decoder", seqio.EncDecFeatureConverter, both),
        ("prefix_lm", seqio.DecoderFeatureConverter, both),
        ("prefix_lm", seqio.DecoderFeatureConverter, {"targets": 5}),
    ]:
        for pack in (True, False):
            dataset = tf.data.Dataset.from_generator(
                lambda keys=lengths: ({key: example[key] for key in keys} for example in examples),
                output_signature={key: tf.TensorSpec([None], tf.int32) for key in lengths},
            )
            rows = list(converter(pack=pack)(dataset, lengths).as_numpy_iterator())
            # Every value is one hexadecimal digit.
            features = {
                key: " ".join("".join(f"{int(value):x}" for value in row[key]) for row in rows)
                for key in sorted(rows[0])
            }
            cases.append({"layout": layout, "pack": pack, "lengths": lengths, "features": features})
    return {"examples": examples, "cases": cases}


def span_corruption():
    """Rows of density, mean span, inputs limit, raw length and planned targets length, then the
    lengths of the inputs and targets that a piece of that raw length really gives."""
    vocabulary = seqio.PassThroughVocabulary(1000)
    rows = []
    for density, mean in [
        (0.15, 3),
        (0.15, 8),
        (0.15, 20),
        (0.1, 2),
        (0.25, 1),
        (0.5, 3),
        (0.5, 64),
    ]:
        for limit in (8, 31, 64, 100, 128, 255, 256, 512, 1024, 2048):
            raw, planned = preprocessors.random_spans_helper(limit, density, mean, 1, 1)
            mask = preprocessors.random_spans_noise_mask(raw, density, [(1, 2), (3, 4)], mean)
            sides = [
                len(side(tf.range(raw), mask, vocabulary, ()))
                for side in (
                    preprocessors.noise_span_to_unique_sentinel,
                    preprocessors.nonnoise_span_to_unique_sentinel,
                )
            ]
            rows.append([density, mean, limit, raw, planned, *sides])
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).resolve().parents[2] / "golden")
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    golden = {
        part.__name__: part() for part in (tasks, mixtures, referents, packing, span_corruption)
    }
    (out / "tasks.json").write_text(json.dumps(golden, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
