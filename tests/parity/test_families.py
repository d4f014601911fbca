"""BART's family, MADLAD and T5Gemma beside transformers, PEFT and CTranslate2's converter."""

import json
import os
import shutil

import ctranslate2
import peft
import pytest
import torch
import transformers

import golden_families as golden
from live import BUILD, SHARED, lines_of, pentad, run

SUMMARISER = "facebook/bart-large-cnn"
each_family = pytest.mark.parametrize("family", golden.FAMILIES)


def model_folder(family, folder):
    shutil.copytree(golden.TOKENIZERS / family, folder)
    shutil.copytree(golden.TOKENIZERS.parent / "families" / family, folder, dirs_exist_ok=True)
    return folder


def language_flags(family):
    source, target = golden.FAMILIES[family][2] or (None, None)
    return ["--source-language=en"] * bool(source) + ["--target-language=de"] * bool(target)


def load(folder):
    return transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, attn_implementation="eager")


def their_loss(family, model, tokenizer, pairs):
    total = count = 0
    for pair in pairs:
        inputs, sequence, _ = golden.encode(family, tokenizer, *pair)
        ids = {
            "input_ids": torch.tensor([inputs]),
            "decoder_input_ids": torch.tensor([sequence[:-1]]),
        }
        logits = model(**ids, use_cache=False).logits[0]
        total += torch.nn.functional.cross_entropy(
            logits, torch.tensor(sequence[1:]), reduction="sum"
        )
        count += len(sequence) - 1
    return total.item() / count


def write_pairs(path, pairs):
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs))
    return path


def our_loss(model, data, *flags):
    scores = pentad(
        "eval", "--model", model, "--data", data, "--metric=perplexity", "--json", *flags
    )
    return json.loads(scores)["loss"]


def fine_tune(family, folder, pairs, *flags):
    data = write_pairs(folder / "pairs.tsv", pairs)
    base = model_folder(family, folder / "base")
    recipe = ["--steps=40", "--learning-rate=0.01", "--gin.PairData.validation_size=0"]
    where = ["--init", base, "--data", data, "--model-dir", folder / "run"]
    pentad("train", *where, *recipe, *language_flags(family), *flags)
    return data


def pairs_for(family):
    """With a character that the vocabulary lacks, if it can gain one."""
    return golden.PAIRS + [("Zoe sees Ж.", "Sie sieht Ж.")] * (family != "marian_separate")


def test_fresh_goldens(tmp_path):
    for family in golden.FAMILIES:
        golden.write_family(family, tmp_path / "families" / family)
    environment = os.environ | {"PENTAD_GOLDEN_DIR": str(tmp_path)}
    run(BUILD / "tests" / "interchange_test", "--gtest_filter=*FamilyParity*", env=environment)


@each_family
def test_transformers_loads_a_fine_tuned_export(family, tmp_path):
    data = fine_tune(family, tmp_path, pairs_for(family))
    pentad("convert", tmp_path / "run", tmp_path / "hf", "--to=hf")
    model, tokenizer = load(tmp_path / "hf"), golden.load_tokenizer(family, tmp_path / "hf")
    loss = their_loss(family, model, tokenizer, pairs_for(family))
    assert loss == pytest.approx(our_loss(tmp_path / "run", data), abs=1e-4)
    assert loss == pytest.approx(our_loss(tmp_path / "hf", data), abs=1e-4)

    if family != "marian_separate":
        ctranslate2.converters.TransformersConverter(str(tmp_path / "hf")).convert(tmp_path / "ct2")

    # The export itself says which language to write.
    source = golden.PAIRS[0][0]
    inputs = golden.encode(family, tokenizer, *golden.PAIRS[0])[0]
    theirs = model.generate(torch.tensor([inputs]), num_beams=1, max_new_tokens=20)[0]
    flags = ["--raw", "--beam=1", "--max-length=20"]
    ours = pentad("infer", "--model", tmp_path / "run", *flags, input=source + "\n")
    assert ours.removesuffix("\n") == tokenizer.decode(theirs[1:], skip_special_tokens=True)


# Its converter has no place for two vocabularies.
@pytest.mark.parametrize("family", [name for name in golden.FAMILIES if name != "marian_separate"])
def test_ctranslate2_converts_an_export_as_it_does_the_original(family, tmp_path):
    def scores(folder):
        converted = ctranslate2.converters.TransformersConverter(str(folder)).convert(
            f"{folder}-ct2"
        )
        tokenizer = golden.load_tokenizer(family, folder)
        inputs, sequence, _ = golden.encode(family, tokenizer, *golden.PAIRS[0])
        source, target = (tokenizer.convert_ids_to_tokens(ids) for ids in (inputs, sequence[1:-1]))
        return ctranslate2.Translator(converted).score_batch([source], [target])[0].log_probs

    original = model_folder(family, tmp_path / "base")
    config = json.loads((original / "config.json").read_text())
    # The published files have these leftovers, which the converter goes by.
    config["normalize_before"] = config["model_type"] in ("mbart", "m2m_100", "pegasus")
    config["normalize_embedding"] = config["model_type"] in ("bart", "mbart")
    if family == "mbart50":
        config["tokenizer_class"] = "MBart50Tokenizer"
        golden.load_tokenizer(family, bos_token="<s>").save_pretrained(original)
    (original / "config.json").write_text(json.dumps(config))
    pentad("convert", original, tmp_path / "hf", "--to=hf")
    assert scores(tmp_path / "hf") == pytest.approx(scores(original), abs=1e-5)


@each_family
@pytest.mark.parametrize("adds_tokens", [False, True])
def test_peft_loads_our_adapter(family, adds_tokens, tmp_path):
    pairs = pairs_for(family) if adds_tokens else golden.PAIRS
    targets = "--lora-targets=query,key,value,out,wi,wo"
    data = fine_tune(family, tmp_path, pairs, "--lora=2", targets)
    pentad("convert", tmp_path / "run", tmp_path / "peft", "--to=peft")
    has_own = (tmp_path / "peft" / "tokenizer_config.json").exists()
    tokenizer = golden.load_tokenizer(family, tmp_path / ("peft" if has_own else "base"))
    base = load(tmp_path / "base")
    if (
        size := max(tokenizer.get_vocab().values()) + 1
    ) > base.get_input_embeddings().num_embeddings:
        base.resize_token_embeddings(size)
    model = peft.PeftModel.from_pretrained(base, tmp_path / "peft").eval()
    loss = their_loss(family, model, tokenizer, pairs)
    assert loss == pytest.approx(our_loss(tmp_path / "run", data), abs=1e-4)
    assert loss == pytest.approx(
        our_loss(tmp_path / "peft", data, *language_flags(family)), abs=1e-4
    )


@each_family
def test_we_load_pefts_adapter(family, tmp_path):
    base = model_folder(family, tmp_path / "base")
    config = peft.LoraConfig(
        r=3, target_modules="all-linear", init_lora_weights=False, task_type="SEQ_2_SEQ_LM"
    )
    model = peft.get_peft_model(load(base), config).eval()
    model.save_pretrained(tmp_path / "peft")
    loss = their_loss(family, model, golden.load_tokenizer(family), golden.PAIRS)
    data = write_pairs(tmp_path / "pairs.tsv", golden.PAIRS)
    assert loss != pytest.approx(our_loss(base, data, *language_flags(family)), abs=1e-3)
    assert loss == pytest.approx(
        our_loss(tmp_path / "peft", data, *language_flags(family)), abs=1e-4
    )


@pytest.mark.skipif(not SHARED.exists(), reason="the real data in ../shared/data is absent")
def test_bart_large_cnn_gives_transformers_summaries():
    """Stretches of news from 4 to 24 sentences long, each with the model's own settings."""
    lines = lines_of(SHARED / "wmt" / "newstest2014.eng")
    texts = [" ".join(lines[60 * i : 60 * i + 4 + 20 * i // 49]) for i in range(50)]
    ours = pentad("infer", "--model", SUMMARISER, "--json", input="\n".join(texts) + "\n")
    tokenizer = transformers.AutoTokenizer.from_pretrained(SUMMARISER)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(SUMMARISER)
    theirs = []
    for start in range(0, len(texts), 5):
        inputs = tokenizer(texts[start : start + 5], padding=True, return_tensors="pt")
        theirs += tokenizer.batch_decode(model.generate(**inputs), skip_special_tokens=True)
    assert [json.loads(line)["prediction"] for line in ours.splitlines()] == theirs
