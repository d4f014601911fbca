"""Token ids and decoded text against transformers', for tokenizers read and written."""

import json
import random
import shutil
import zipfile

import pytest
from huggingface_hub import snapshot_download
from transformers import AddedToken, AutoTokenizer, ByT5Tokenizer, T5Config

from live import BUILD, SHARED, lines_of, run

NEWS = [line for side in ("eng", "deu") for line in lines_of(SHARED / f"wmt/newstest2014.{side}")]
ADDED = ["\n", "{{", "我们", "\U0001f600", "<b c>", "ﬁ"]


def ask(tmp_path, **request):
    """Returns Pentad's ids and decoded texts, and its export as transformers loads it."""
    (tmp_path / "request.json").write_text(json.dumps(request, default=str))
    run(BUILD / "tests/tokenizer_answers", tmp_path / "request.json")
    answer = json.loads((tmp_path / "answer.json").read_text(encoding="utf-8"))
    T5Config().save_pretrained(tmp_path / "written")
    return answer["ids"], answer["decoded"], AutoTokenizer.from_pretrained(tmp_path / "written")


def assert_same_ids(tokenizer, texts, ids, ties=()):
    """A run of one character splits equally well in several orders, and rounding picks one. The
    order is free in texts that hold one of `ties`."""
    for text, ours, theirs in zip(texts, ids, tokenizer(texts).input_ids, strict=True):
        order = sorted if any(tie in text for tie in ties) else list
        assert order(ours + [1]) == order(theirs), text


def download(name):
    return snapshot_download(name, allow_patterns=["*.json", "spiece.model"])


def mixtures(tokens):
    rng = random.Random(0)
    parts = tokens + ["the", "Haus", ".", "1990", "e\u0301", "☃", "aaa", "...."]
    return [
        "".join(rng.choice(["", "", " ", "  "]) + part for part in rng.choices(parts, k=count))
        for count in rng.choices(range(7), k=1000)
    ]


@pytest.mark.parametrize("absent", ["nothing", "spiece.model", "tokenizer.json"])
@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_published_tokenizers(name, absent, tmp_path):
    source = download(name)
    ignore = shutil.ignore_patterns(absent, "*.safetensors", "*.bin")
    folder = shutil.copytree(source, tmp_path / "model", ignore=ignore)
    ids, decoded, written = ask(tmp_path, folder=folder, texts=NEWS)
    for tokenizer in (AutoTokenizer.from_pretrained(source), written):
        assert len(tokenizer) == 32100
        assert_same_ids(tokenizer, NEWS, ids)
        assert tokenizer.batch_decode(ids, clean_up_tokenization_spaces=False) == decoded


@pytest.mark.parametrize("added", [[], ADDED])
@pytest.mark.parametrize("kind", ["t5", "unigram", "bpe", "unigram+bytes", "bpe+bytes"])
def test_written_tokenizers(kind, added, tmp_path):
    corpus = lines_of(SHARED / "wmt/newstest2013.deu")
    if kind.endswith("bytes"):
        with zipfile.ZipFile(SHARED / "tatoeba/cmn-eng.zip") as archive:
            rows = archive.read("cmn.txt").decode().splitlines()
        corpus += [row.split("\t")[1].replace("我们", "") for row in rows[::4]]
    source = {"corpus": corpus, "size": 2000, "bpe": "bpe" in kind, "extra_ids": 100}
    if kind == "t5":
        source = {"folder": download("google-t5/t5-small")}
    plain = NEWS + mixtures(added)
    texts = plain + mixtures(added + ["<extra_id_0>", "<extra_id_99>"])
    if not added:
        texts += [" ", "the end  "]
    ids, decoded, written = ask(tmp_path, texts=texts, added=added, **source)
    assert_same_ids(written, texts, ids, ties=() if "bpe" in kind else ("aaa", "...."))
    known = [i for i in range(len(plain)) if 2 not in ids[i] and not plain[i].startswith(" ")]
    assert [written.decode(ids[i]) for i in known] == [decoded[i] for i in known]

    written.save_pretrained(tmp_path / "saved")
    assert ask(tmp_path, folder=tmp_path / "saved", texts=texts)[0] == ids


def odd_texts(tokens, seed):
    rng = random.Random(seed)
    parts = tokens + ["</s>", "<unk>", "<pad>", "<extra_id_0>", "<extra_id_42>", "<extra_id_100>"]
    parts += ["the", "Haus", "ab", "_", "é", "7", ".", "?", "<", "/s>", "｛", "…", "m²", "☃", "我"]
    gaps = ["", "", "", " ", " ", "  ", "\n", "\t", "\u00a0", "\u0085", "\u200b", "\u3000"]
    return [
        "".join(rng.choice(gaps) + rng.choice(parts) for _ in range(count)) + rng.choice(gaps)
        for count in rng.choices(range(7), k=1500)
    ]


def in_older_layout(folder, rng):
    """As transformers 4 saved it: beside spiece.model, and with sentinels that have options."""
    tokens = json.loads((folder / "tokenizer.json").read_text())["added_tokens"]
    for token in tokens:
        if token["content"].startswith("<extra_id_"):
            token.update(single_word=rng.random() < 0.5, lstrip=True, rstrip=True)
    config = {"tokenizer_class": "T5Tokenizer", "extra_ids": 100}
    config["added_tokens_decoder"] = {token.pop("id"): token for token in tokens}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").unlink()
    shutil.copy(f"{download('google-t5/t5-small')}/spiece.model", folder)


@pytest.mark.parametrize("seed", range(6))
def test_tokens_added_by_transformers(seed, tmp_path):
    rng = random.Random(seed)
    tokenizer = AutoTokenizer.from_pretrained(download("google-t5/t5-small"))
    added = ["{", "<hl>", "xyz", "a b", "ﬁx", "the", "我们", "<sep>"] if seed > 0 else []
    for text in added:
        options = ("single_word", "lstrip", "rstrip", "normalized", "special")
        tokenizer.add_tokens([AddedToken(text, **{name: rng.random() < 0.5 for name in options})])
    folder = tmp_path / "saved"
    tokenizer.save_pretrained(folder)
    if seed % 3 == 2:
        in_older_layout(folder, rng)
    texts = odd_texts(added, seed)
    ids, _, written = ask(tmp_path, folder=folder, texts=texts)
    assert_same_ids(AutoTokenizer.from_pretrained(folder), texts, ids)
    assert_same_ids(written, texts, ids)


@pytest.mark.parametrize("kind", ["t5", "bpe"])
def test_covered_text_comes_back_in_transformers(kind, tmp_path):
    texts = [text.strip() for text in odd_texts(["{", "}", "\n    ", "ﬁ"], 0) if "<" not in text]
    source = {"corpus": texts, "size": 200, "bpe": True}
    if kind == "t5":
        source = {"folder": download("google-t5/t5-small")}
    ids, decoded, written = ask(tmp_path, texts=texts, cover=True, **source)
    assert decoded == texts
    assert_same_ids(written, texts, ids)
    assert [written.decode(one) for one in ids] == texts


@pytest.mark.parametrize(("extra_ids", "added"), [(0, []), (3, ["<b>", "我们"])])
def test_bytes(extra_ids, added, tmp_path):
    ByT5Tokenizer().save_pretrained(tmp_path / "byt5")
    texts = NEWS[::5] + mixtures(added + [f"<extra_id_{i}>" for i in range(extra_ids)])
    ids, decoded, written = ask(
        tmp_path, folder=tmp_path / "byt5", texts=texts, extra_ids=extra_ids, added=added
    )
    assert decoded == texts
    assert_same_ids(written, texts, ids)
    if not added:
        texts += ["a </s> b", "<pad>\n<unk>a"]
        ids, _, written = ask(tmp_path, folder=tmp_path / "byt5", texts=texts)
        assert_same_ids(written, texts, ids)
        assert_same_ids(ByT5Tokenizer(), texts, ids)
