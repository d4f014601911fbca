"""The rows of BART's family: decoding beside CTranslate2, and fine-tuning beside transformers."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tokenizers import Tokenizer

from contenders import Contender, Turn, output_of, peer_command
from conversions import converted, converted_for_ctranslate2, converted_for_pentad, download
from inference_works import newstest
from training_works import Prepare, Prepared, pentad_training
from translators import Texts, Translator, ctranslate2_settings, pentad_translator

# Random weights never end a sentence, so both programs write this many tokens, as many as in an
# average line of newstest2014's German.
MARIAN_TOKENS = 28
SENTENCES_IN_A_TEXT = 20


def marian(args: Namespace) -> Path:
    texts = [args.data_dir / "wmt" / f"newstest2013.{code}" for code in ("eng", "deu")]
    for text in texts:
        text.stat()
    return converted(
        args.cache / "marian",
        lambda out: peer_command("random_marian.py", out, MARIAN_TOKENS, *texts),
    )


def news_texts(args: Namespace, count: int) -> list[str]:
    lines = newstest(args, sys.maxsize)
    starts = [i * (len(lines) - SENTENCES_IN_A_TEXT) // count for i in range(count)]
    return [" ".join(lines[start : start + SENTENCES_IN_A_TEXT]) for start in starts]


def bart_token_counter(model: Path) -> Callable[[list[str]], int]:
    encode = Tokenizer.from_file(str(model / "tokenizer.json")).encode
    return lambda outputs: sum(len(encode(output)) for output in outputs)


def decoding(name: str, batched: bool, int8: bool, args: Namespace, _: Path) -> Prepared:
    """Under the model's own generation settings, which have a beam of 4."""
    count_tokens: Callable[[list[str]], int]
    if name == "marian":
        model, title, unit = marian(args), "Marian of opus-mt's shape", "lines"
        texts = newstest(args, args.lines or (512 if batched else 20))
        count_tokens = lambda outputs: MARIAN_TOKENS * len(outputs)  # noqa: E731
    else:
        model, title, unit = download("facebook/bart-large-cnn"), "bart-large-cnn", "texts"
        texts = news_texts(args, args.lines or (12 if batched else 2))
        count_tokens = bart_token_counter(model)
    groups = [texts] if batched else [[text] for text in texts]
    work = Texts(groups, [groups[0][: 16 if name == "marian" else 2]], count_tokens)
    theirs, ct2_type = converted_for_ctranslate2(args, model, name, int8)
    workers = args.threads if batched else 1
    peer = peer_command("ct2_family_worker.py", theirs, model, ct2_type, args.threads, workers)
    manner = "at once" if batched else "one at a time"
    return f"{title}, {len(texts):,} {unit} {manner}, beam 4, {'int8' if int8 else 'f32'}", [
        pentad_translator(args, converted_for_pentad(args, model, name, int8), work),
        Translator("CTranslate2", ctranslate2_settings(peer), work),
    ]


SHAPES = {
    "marian": {
        "variant": "marian",
        "vocab_size": 58101,
        "embed_size": 512,
        "num_heads": 8,
        "mlp_size": 2048,
        "layers": 6,
        "activation": "swish",
        "attention_dropout_rate": 0.0,
    },
    "nllb": {
        "variant": "m2m_100",
        "vocab_size": 256206,
        "embed_size": 1024,
        "num_heads": 16,
        "mlp_size": 4096,
        "layers": 12,
        "activation": "relu",
        "attention_dropout_rate": 0.1,
    },
}


def fine_tuning(name: str, shape: tuple[int, int, int], args: Namespace, scratch: Path) -> Prepared:
    """Every weight, with dropout, clipping and AdamW. Random tokens leave no padding to save on."""
    sizes, steps = SHAPES[name], args.steps or (3 if name == "marian" else 1)
    settings = {key: value for key, value in sizes.items() if key != "layers"}
    settings |= dict.fromkeys(("num_encoder_layers", "num_decoder_layers"), sizes["layers"])
    settings |= {"dropout_rate": 0.1, "scale_embeddings": True, "logits_bias": name == "marian"}
    gin = scratch / "model.gin"
    bindings = "".join(f"BartModel.{key} = {value!r}\n" for key, value in settings.items())
    gin.write_text(f"TrainingRun.architecture = 'bart'\n{bindings}")
    flags: dict[str, object] = {"--gin_file": gin, "--vocab-size": sizes["vocab_size"]}
    flags |= {"--shape": ",".join(map(str, shape)), "--steps": steps}

    # It starts afresh for each turn, since memory may not hold both programs' copies of NLLB.
    def take_turn() -> Turn:
        command = peer_command(
            "family_step_worker.py", json.dumps(sizes), args.threads, steps, *shape
        )
        result = json.loads(output_of(command))
        return Turn(result["seconds"], shape[0] * (shape[1] + shape[2]), result["peak_mib"])

    title = "Marian of opus-mt's shape" if name == "marian" else "NLLB-200 600M's shape"
    return f"Fine-tune {title}, {' x '.join(map(str, shape))}", [
        pentad_training(args, flags),
        Contender("transformers", take_turn),
    ]


WORKS: dict[str, Prepare] = {
    f"{name}{'' if batched else '-single'}{'-int8' if int8 else ''}": partial(
        decoding, name, batched, int8
    )
    for name in ("marian", "bart")
    for batched in (True, False)
    for int8 in (False, True)
} | {
    "tune-marian": partial(fine_tuning, "marian", (32, 32, 32)),
    "tune-nllb": partial(fine_tuning, "nllb", (16, 32, 32)),
}
