"""Writes the folder tokenizers: a small one of each family, and what transformers makes of it."""

import argparse
import json
import random
from pathlib import Path

from small_tokenizers import FAMILIES, save_tokenizer

# The source and the target, as transformers names them.
LANGUAGES = {
    "mbart25": ("en_XX", "de_DE"),
    "mbart50": ("en_XX", "de_DE"),
    "m2m100": ("en", "de"),
    "nllb": ("eng_Latn", "deu_Latn"),
}
# What --target-language de stands for.
TAGS = {"marian_multi": ">>deu<< ", "madlad": "<2de> "}

TEXTS = [
    "",
    " ",
    "The quick cat jumps over the lazy dog.",
    "Die große Brücke über den Fluss, in Köln!",
    "it's don't we'll they're I'm 'tis IT'S 1990s (yes) well-known",
    "  two  spaces,   three and one at the end ",
    "a line\nand\tanother\r\n\n\nthe end\n",
    "no\u00a0break\u3000wide\u200bzero\u0085next\u2581mark\u2581\u2581s",
    "ﬁnds… m² cafe\u0301 Tu\u0308r ª\u0301 a\x01b，",
    "我们 猫 狗狗 \U0001f600\U0001f600 ☃x",
    "one</s> two <s>three <pad> <unk><eos>",
    "the <mask> sees<mask_1> <unk_7> <n>a<n> <b>red<end_of_turn>",
    "de_DE and deu_Latn and __de__ the",
    ">>fra<< the house >>deu<<",
    ">>xyz<<the house",
    "<2fr> the house<2en>",
]


def expectations(family, tokenizer):
    if family in LANGUAGES:
        tokenizer.src_lang, tokenizer.tgt_lang = LANGUAGES[family]
    unknown = tokenizer.unk_token_id
    target_size = len(getattr(tokenizer, "target_encoder", tokenizer))

    def bare(**text):
        return tokenizer(**text, add_special_tokens=False).input_ids

    sources = [bare(text=text) for text in TEXTS]
    targets = [bare(text_target=text) if text else [] for text in TEXTS]
    if family == "madlad":
        # T5Tokenizer takes id 2 for the unknown one in any vocabulary. Here that is </s>.
        for text, source, target in zip(TEXTS, sources, targets, strict=True):
            tokens = tokenizer.backend_tokenizer.encode(text, add_special_tokens=False)
            for index, (start, end) in enumerate(tokens.offsets):
                if source[index] == 2 and text[start:end] != "</s>":
                    source[index] = target[index] = unknown
    rng = random.Random(0)
    drawn = [rng.choices(range(target_size), k=12) for _ in range(12)]
    # Pentad stops at the end token, and shows the unknown one.
    written = [
        [one for one in ids if one not in (unknown, tokenizer.eos_token_id)]
        for ids in targets + drawn
    ]
    return {
        "size": max(len(tokenizer), target_size),
        "pad": tokenizer.pad_token_id,
        "end": tokenizer.eos_token_id,
        "unknown": unknown,
        "sources": sources,
        "targets": targets,
        "framed_source": tokenizer(TAGS.get(family, "") + TEXTS[2]).input_ids,
        "framed_target": tokenizer(text_target=TEXTS[3]).input_ids,
        "decoded": [[ids, tokenizer.decode(ids, skip_special_tokens=True)] for ids in written],
    }


def write(path, value):
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    path.write_text(text + "\n", encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).resolve().parents[1] / "golden")
    golden = parser.parse_args().out
    for family in FAMILIES:
        folder = golden / "tokenizers" / family
        write(folder / "expected.json", expectations(family, save_tokenizer(family, folder)))
    write(golden / "tokenizers/texts.json", TEXTS)


if __name__ == "__main__":
    main()
