"""The tokenizers of BART, mBART, Marian, M2M100, NLLB, Pegasus, MADLAD and T5Gemma against
transformers', as they are read and as they are written."""

import json
import os
import random
import shutil
import sys
import unicodedata
import zipfile
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from transformers import AutoTokenizer, MBart50Tokenizer

from golden_tokenizers import LANGUAGES, TAGS, TEXTS
from live import BUILD, HERE, SHARED, lines_of, run
from small_tokenizers import FAMILIES, save_tokenizer

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")

NEWS = [line for side in ("eng", "deu") for line in lines_of(SHARED / f"wmt/newstest2014.{side}")]
SPACES = [*" \t\n\r\x0b\x0c\x85\xa0\u2003\u2028\u200b\u202f\u3000\ufeff\u2581", "  ", "   ", "\r\n"]
EMOJI = ["😀", "👍🏽", "👨\u200d👩\u200d👧", "🇩🇪", "❤\ufe0f", "1\ufe0f\u20e3", "™\ufe0f", "🫠"]
WORDS = ["the", "Haus", "it's", "'ll", "'S", "1990", "m²", "ﬁx", "e\u0301", "ª\u0301", "...", "，"]
WORDS += ["我们", "猫", "ｶﾞ", "한국", "\u1112\u1161\u11ab", "नमस्ते", "مرحبا", "aaaa", "\x01", "\x00"]
TOKENS = ["<s>", "<unk>", "<pad>", "<mask>", "<mask_2>", "de_DE", "deu_Latn", "__de__", ">>fra<<"]


def mixtures(parts, count=2000):
    rng = random.Random(0)
    return ["".join(rng.choices(parts + [" "] * 8, k=rng.randrange(1, 10))) for _ in range(count)]


def random_unicode(count=3000):
    """Of assigned characters, on whose classes libraries of different ages agree."""
    rng = random.Random(0)
    known = [c for c in map(chr, range(0x20000)) if unicodedata.category(c) not in ("Cn", "Cs")]
    pools = [known[:128], known[:1000], known[:12000], known, [" "]]
    return ["".join(rng.choice(rng.choice(pools)) for _ in range(20)) for _ in range(count)]


def chinese():
    with zipfile.ZipFile(SHARED / "tatoeba/cmn-eng.zip") as archive:
        return [row.split("\t")[1] for row in archive.read("cmn.txt").decode().splitlines()[::10]]


def ask(tmp_path, **request):
    (tmp_path / "request.json").write_text(json.dumps(request, default=str))
    run(BUILD / "tests/tokenizer_answers", tmp_path / "request.json")
    return json.loads((tmp_path / "answer.json").read_text(encoding="utf-8"))


def assert_alike(tokenizer, texts, answer, tag=""):
    sources = tokenizer([tag + text for text in texts]).input_ids
    targets = tokenizer(text_target=texts, add_special_tokens=False).input_ids
    decoded = tokenizer.batch_decode(targets, skip_special_tokens=True)
    # Pentad stops at the first, and shows the second.
    unlike = {tokenizer.eos_token_id, tokenizer.unk_token_id}
    for i, text in enumerate(texts):
        assert answer["sources"][i] == sources[i], text
        assert answer["targets"][i] == targets[i], text
        assert unlike & set(targets[i]) or answer["decoded"][i] == decoded[i], text


def copy_of(name, folder, *files):
    source = Path(snapshot_download(name, allow_patterns=list(files)))
    folder.mkdir()
    for file in files:
        shutil.copyfile(source / file, folder / file)
    return folder


def real_texts():
    return NEWS + chinese() + mixtures(SPACES + EMOJI + WORDS) + random_unicode()


@pytest.mark.parametrize("files", ["vocab.json merges.txt", "tokenizer.json"])
def test_bart_large_cnn(files, tmp_path):
    folder = copy_of("facebook/bart-large-cnn", tmp_path / "model", "config.json", *files.split())
    texts = real_texts()
    answer = ask(tmp_path, family="bart", folder=folder, texts=texts)
    assert_alike(AutoTokenizer.from_pretrained(folder), texts, answer)
    written = AutoTokenizer.from_pretrained(tmp_path / "written")
    assert len(written) == answer["size"] == 50264
    assert_alike(written, texts, answer)


def test_mbart50_with_its_real_pieces(tmp_path):
    folder = copy_of("FacebookAI/xlm-roberta-base", tmp_path / "model", "sentencepiece.bpe.model")
    tokenizer = MBart50Tokenizer.from_pretrained(folder, src_lang="en_XX", tgt_lang="de_DE")
    (folder / "config.json").write_text('{"model_type": "mbart", "vocab_size": 250054}')
    tokenizer.save_pretrained(tmp_path / "saved")
    texts = real_texts()
    request = {"family": "mbart50", "texts": texts, "source": "en", "target": "de"}
    answer = ask(tmp_path, folder=folder, **request)
    assert answer["size"] == 250054
    assert_alike(tokenizer, texts, answer)
    assert ask(tmp_path, folder=tmp_path / "saved", **request) == answer

    # This takes rules out of the real character map.
    texts = [f"a{text}." for text in mixtures([*EMOJI, "ﬁx", "m²", "，", "…", "\n", "\xa0", "𓀀"])]
    texts = [text for text in texts if "  " not in text]
    answer = ask(tmp_path, folder=folder, cover=True, **request | {"texts": texts})
    assert answer["decoded"] == texts
    assert_alike(AutoTokenizer.from_pretrained(tmp_path / "written"), texts, answer)


def test_goldens_are_what_transformers_gives(tmp_path):
    run(sys.executable, HERE / "golden_tokenizers.py", "--out", tmp_path)
    environment = {**os.environ, "PENTAD_GOLDEN_DIR": str(tmp_path)}
    run(BUILD / "tests/text_test", "--gtest_filter=Each/FamilyTokenizer.*", env=environment)


def languages_of(family):
    return {"source": "en", "target": "de"} if family in LANGUAGES | TAGS else {}


# T5Tokenizer gives </s> for a character that MADLAD lacks, so only its export can be compared.
@pytest.mark.parametrize("family", FAMILIES)
def test_small_tokenizers(family, tmp_path):
    tokenizer = save_tokenizer(family, tmp_path / "model")
    if family in LANGUAGES:
        tokenizer.src_lang, tokenizer.tgt_lang = LANGUAGES[family]
    texts = TEXTS + NEWS[::20] + mixtures(SPACES + EMOJI + WORDS + TOKENS) + random_unicode(500)
    if family == "marian_multi":
        # transformers looks for one tag only.
        texts = [text for text in texts if not text.startswith(">>")]
    if family == "madlad":
        # With no character map, SentencePiece keeps both a space and a mark that follows it.
        texts = [text for text in texts if "\u2581" not in text]
    request = {"family": family, "folder": tmp_path / "model"} | languages_of(family)
    answer = ask(tmp_path, texts=texts, **request)
    written = AutoTokenizer.from_pretrained(tmp_path / "written")
    for peer in [written] if family == "madlad" else [tokenizer, written]:
        assert_alike(peer, texts, answer, TAGS.get(family, ""))


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "marian_separate"])
def test_extended_tokenizers(family, tmp_path):
    save_tokenizer(family, tmp_path / "model")
    added = ["<hl>", "a b"]
    texts = [f"a{text}." for text in mixtures(["\n", "\xa0", *EMOJI, *WORDS[:-1], *added], 500)]
    request = {"family": family, "folder": tmp_path / "model"} | languages_of(family)
    new = {"nllb": "myv_Cyrl", "mbart25": "myv_XX", "mbart50": "myv_XX", "marian_multi": "myv"}
    if family in new:
        request |= {"new_language": new[family], "target": "myv"}
    answer = ask(tmp_path, texts=texts, added=added, cover=True, **request)
    written = AutoTokenizer.from_pretrained(tmp_path / "written")
    assert len(written) == answer["size"]
    assert not any(written.unk_token_id in ids for ids in answer["targets"])
    assert_alike(
        written, texts, answer, {"marian_multi": ">>myv<< ", "madlad": "<2de> "}.get(family, "")
    )
