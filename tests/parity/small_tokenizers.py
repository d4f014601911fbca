"""A small tokenizer of each family, trained on generated sentences and saved by its real class.

A folder holds what save_pretrained writes, and also the files that the family was published with.
"""

import io
import json
import random
import tempfile
import warnings
from pathlib import Path

import sentencepiece
import transformers
from sentencepiece import sentencepiece_model_pb2
from tokenizers import ByteLevelBPETokenizer
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES as M2M100_CODES
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_CODES
from transformers.tokenization_utils_base import generate_merges

ENGLISH = """the a this that every one two three small large old new red green quick lazy cat dog
house garden river window teacher child market bridge morning evening station letter question sees
finds builds opens carries visits writes remembers jumps over under near behind with without and
but because today never always it's don't we'll they're I'm London Monday Zoe Quentin 12 1990 345
678 (yes) "no" well-known"""
GERMAN = """der die das ein eine jeder zwei drei kleine große alte neue rote grüne schnelle Katze
Hund Haus Garten Fluss Fenster Lehrerin Kind Markt Brücke Morgen Abend Bahnhof Brief Frage sieht
findet baut öffnet trägt besucht schreibt über unter hinter mit ohne und aber weil heute nie immer
Straße Mädchen Übung Köln Jahr Welt Tür Vogel Preis café 我们 猫 12 1990"""

# A few rules of each kind in SentencePiece's usual map, which takes 230 KB.
CHARACTER_MAP = dict.fromkeys("\t\n\r\u00a0\u200b\u2581\u3000", " ") | {
    "\x01": "",
    "ﬁ": "fi",
    "…": "...",
    "，": ",",
    "²": "2",
    "ª": "a",
    "e\u0301": "é",
    "u\u0308": "ü",
}
MARIAN_TAGS = [f">>{code}<<" for code in ("deu", "fra", "nld", "cmn_Hans", "cmn_Hant")]
MADLAD_TAGS = [f"<2{code}>" for code in ("de", "en", "fr", "fr_CA", "zh", "zh_Hant")]
FAIRSEQ_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]


def sentences(*languages):
    rng = random.Random(0)
    made = []
    for words in [language.split() for language in languages] * 200:
        text = " ".join(rng.choice(words) + rng.choice([""] * 9 + [","]) for _ in range(6))
        made.append(text[0].upper() + text[1:] + rng.choice("....?!:"))
    return made


def train(path, corpus, size, mapped=True, **options):
    """Returns the model's pieces, and writes it to `path` if there is one."""
    written = io.BytesIO()
    with tempfile.NamedTemporaryFile("w", suffix=".tsv") as rules:
        for pair in CHARACTER_MAP.items():
            print(*(" ".join(f"{ord(c):X}" for c in side) for side in pair), sep="\t", file=rules)
        rules.flush()
        if mapped:
            options["normalization_rule_tsv"] = rules.name
        else:
            options["normalization_rule_name"] = "identity"
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(corpus),
            model_writer=written,
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            num_threads=1,
            minloglevel=2,
            **options,
        )
    model = sentencepiece_model_pb2.ModelProto.FromString(written.getvalue())
    model.normalizer_spec.ClearField("normalization_rule_tsv")
    if path:
        path.write_bytes(model.SerializeToString())
    return [piece.piece for piece in model.pieces]


def numbered(tokens):
    return {token: index for index, token in enumerate(dict.fromkeys(tokens))}


def write_json(path, value):
    path.write_text(json.dumps(value), encoding="utf-8")
    return str(path)


def bart(folder):
    trained = ByteLevelBPETokenizer()
    corpus = sentences(ENGLISH, GERMAN) + ["a    b\n\n\nc"] * 50
    trained.train_from_iterator(corpus, 399, show_progress=False, special_tokens=FAIRSEQ_SPECIALS)
    trained.save_model(str(folder))
    write_json(
        folder / "vocab.json", json.loads((folder / "vocab.json").read_text()) | {"<mask>": 399}
    )
    mask = transformers.AddedToken("<mask>", lstrip=True, special=True)
    return transformers.BartTokenizer.from_pretrained(folder, mask_token=mask)


def mbart(folder, kind):
    train(folder / "sentencepiece.bpe.model", sentences(ENGLISH, GERMAN), 300)
    return kind.from_pretrained(folder)


def nllb(folder):
    train(folder / "sentencepiece.bpe.model", sentences(ENGLISH, GERMAN), 300, model_type="bpe")
    # Left to itself, the class would put <mask> before the codes, unlike the published files.
    added = enumerate([*NLLB_CODES, "<mask>"], start=301)
    described = {
        index: {"content": text, "special": True}
        | dict.fromkeys(("lstrip", "normalized"), text == "<mask>")
        for index, text in added
    }
    config = {"added_tokens_decoder": described, "additional_special_tokens": NLLB_CODES}
    write_json(folder / "tokenizer_config.json", config)
    return transformers.NllbTokenizer.from_pretrained(folder)


def m2m100(folder):
    model = folder / "sentencepiece.bpe.model"
    pieces = train(model, sentences(ENGLISH, GERMAN), 300, model_type="bpe")
    vocabulary = write_json(folder / "vocab.json", numbered(FAIRSEQ_SPECIALS + sorted(pieces)))
    codes = [f"__{code}__" for code in M2M100_CODES["m2m100"]]
    return transformers.M2M100Tokenizer(vocabulary, str(model), additional_special_tokens=codes)


def marian(folder, tags=(), separate=False):
    source = train(folder / "source.spm", sentences(ENGLISH), 200)[3:]
    target = train(folder / "target.spm", sentences(GERMAN, " ".join(ENGLISH.split()[:30])), 250)[
        3:
    ]
    first = ["</s>", "<unk>", *tags]
    options = {"source_lang": "en", "target_lang": "mul" if tags else "de"}
    if separate:
        # One id pads both sides, and the target side is the larger.
        listed = [*first, *target[: len(source)], "<pad>", *target[len(source) :]]
        options["target_vocab_file"] = write_json(folder / "target_vocab.json", numbered(listed))
        target = []
    # As in the published models, some piece has no id.
    listed = [*first, *sorted(set(source + target) - (set() if separate else {"猫"})), "<pad>"]
    with warnings.catch_warnings(action="ignore"):
        return transformers.MarianTokenizer(
            str(folder / "source.spm"),
            str(folder / "target.spm"),
            write_json(folder / "vocab.json", numbered(listed)),
            separate_vocabs=separate,
            **options,
        )


def pegasus(folder):
    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    corpus = sentences(ENGLISH, GERMAN)
    train(folder / "spiece.model", corpus, 300, user_defined_symbols=["<n>"], **ids)
    return transformers.PegasusTokenizer.from_pretrained(folder)


def madlad(folder):
    corpus = sentences(ENGLISH, GERMAN)
    train(folder / "spiece.model", corpus, 300, mapped=False, user_defined_symbols=MADLAD_TAGS)
    return transformers.T5Tokenizer.from_pretrained(folder, pad_token="<s>", extra_ids=0)


def t5gemma(_folder):
    learnt = train(None, sentences(ENGLISH, GERMAN), 160, mapped=False, model_type="bpe")[3:]
    turns = ["<start_of_turn>", "<end_of_turn>"]
    plain = ["\n", "\n\n", "<b>"]
    first = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", *turns, *plain]
    learnt = ["▁▁", "▁▁▁▁", *learnt]
    tokenizer = transformers.GemmaTokenizer(
        numbered(first + [f"<0x{byte:02X}>" for byte in range(256)] + learnt),
        generate_merges(numbered(learnt)),
        extra_special_tokens=turns,
        add_bos_token=True,
    )
    tokenizer.add_tokens([transformers.AddedToken(text, normalized=False) for text in plain])
    return tokenizer


FAMILIES = {
    "bart": bart,
    "mbart25": lambda folder: mbart(folder, transformers.MBartTokenizer),
    "mbart50": lambda folder: mbart(folder, transformers.MBart50Tokenizer),
    "marian": marian,
    "marian_multi": lambda folder: marian(folder, tags=MARIAN_TAGS),
    "marian_separate": lambda folder: marian(folder, separate=True),
    "m2m100": m2m100,
    "nllb": nllb,
    "pegasus": pegasus,
    "madlad": madlad,
    "t5gemma": t5gemma,
}


def save_tokenizer(family: str, folder: Path):
    """Returns the tokenizer as transformers loads it again."""
    with tempfile.TemporaryDirectory() as scratch:
        # Made apart, since a class would read whatever the folder already holds.
        made = FAMILIES[family](Path(scratch))
        made.save_pretrained(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for file in Path(scratch).iterdir():
            contents = file.read_bytes()
            if file.suffix == ".json":
                value = json.loads(contents)
                if file.name == "tokenizer_config.json":
                    value = {key: one for key, one in value.items() if scratch not in str(one)}
                contents = json.dumps(value, ensure_ascii=False).encode() + b"\n"
            (folder / file.name).write_bytes(contents)
    with warnings.catch_warnings(action="ignore"):
        return type(made).from_pretrained(folder)
