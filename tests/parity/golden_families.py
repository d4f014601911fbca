"""Writes a small random model of each family, with transformers' logits, gradients and searches.

Each goes with the tokenizer of the same name in tests/golden/tokenizers.
"""

import argparse
import json
import warnings
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file

TOKENIZERS = Path(__file__).resolve().parents[1] / "golden" / "tokenizers"
PAIRS = [
    ("The quick red cat sees the old bridge.", "Die schnelle rote Katze sieht die Brücke."),
    ("Zoe writes a letter today, and we'll visit London.", "Heute schreibt sie."),
    ("One question?", "Eine Frage, aber nie ohne zwei große Hunde im Garten!"),
]
BART = {
    "d_model": 8,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 12,
    "decoder_ffn_dim": 12,
    "max_position_embeddings": 64,
    "scale_embedding": True,
    "encoder_layerdrop": 0.0,
    "decoder_layerdrop": 0.0,
}
MARIAN = BART | {"model_type": "marian", "activation_function": "swish"}
GEMMA = {
    "hidden_size": 8,
    "intermediate_size": 12,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 4,
    "query_pre_attn_scalar": 3,
    "sliding_window": 5,
    "attn_logit_softcapping": 2.0,
    "final_logit_softcapping": 6.0,
}
SUMMARIES = {"no_repeat_ngram_size": 2, "min_length": 6, "length_penalty": 2.0}
# The config, the generation settings, and the model's own codes for English and German.
FAMILIES = {
    "bart": (
        BART | {"model_type": "bart", "scale_embedding": False, "encoder_attention_heads": 4},
        SUMMARIES | {"early_stopping": True, "forced_bos_token_id": 0, "forced_eos_token_id": 2},
        None,
    ),
    "mbart25": (BART | {"model_type": "mbart", "encoder_ffn_dim": 20}, {}, ("en_XX", "de_DE")),
    "mbart50": (
        BART | {"model_type": "mbart", "activation_function": "relu"},
        {"forced_eos_token_id": 2},
        ("en_XX", "de_DE"),
    ),
    "marian": (MARIAN, {"forced_eos_token_id": 0, "renormalize_logits": True}, None),
    "marian_multi": (MARIAN, {"renormalize_logits": True, "min_length": 5}, (None, ">>deu<<")),
    "marian_separate": (MARIAN | {"share_encoder_decoder_embeddings": False}, {}, None),
    "m2m100": (BART | {"model_type": "m2m_100"}, {"early_stopping": True}, ("en", "de")),
    "nllb": (BART | {"model_type": "m2m_100"}, {}, ("eng_Latn", "deu_Latn")),
    "pegasus": (
        BART | {"model_type": "pegasus", "activation_function": "relu"},
        {"length_penalty": 0.8, "forced_eos_token_id": 1},
        None,
    ),
    "madlad": (
        {"model_type": "t5", "d_model": 8, "d_kv": 4, "d_ff": 12, "num_heads": 2, "num_layers": 2}
        | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False},
        {},
        (None, "<2de>"),
    ),
    "t5gemma": (
        {"model_type": "t5gemma", "decoder": GEMMA}
        | {"encoder": GEMMA | {"hidden_size": 12, "num_key_value_heads": 4, "head_dim": 6}},
        {"eos_token_id": [1, 6]},
        None,
    ),
}


def load_tokenizer(family, folder=None, **options):
    languages = FAMILIES[family][2]
    if languages and languages[0]:
        options |= {"src_lang": languages[0], "tgt_lang": languages[1]}
    with warnings.catch_warnings(action="ignore"):
        return transformers.AutoTokenizer.from_pretrained(folder or TOKENIZERS / family, **options)


def special_ids(family, tokenizer):
    ids = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id}
    if family == "t5gemma":
        return ids | {"bos_token_id": tokenizer.bos_token_id}
    if family.startswith("marian") or family == "pegasus":
        return ids | {"decoder_start_token_id": tokenizer.pad_token_id}
    if family == "mbart25":
        return ids
    return ids | {"decoder_start_token_id": 0 if family == "madlad" else tokenizer.eos_token_id}


def random_model(family, tokenizer):
    settings, search, _ = FAMILIES[family]
    # As in the published models, some rows have no token.
    spare = {"m2m100": 8, "nllb": 2}.get(family, 0)
    sizes = {"vocab_size": max(tokenizer.get_vocab().values()) + 1 + spare}
    if family == "marian_separate":
        sizes["decoder_vocab_size"] = len(tokenizer.target_encoder)
    if family == "t5gemma":
        settings = settings | {side: settings[side] | sizes for side in ("encoder", "decoder")}
    ids = special_ids(family, tokenizer)
    config = transformers.AutoConfig.for_model(**settings, **sizes, **ids)
    model = transformers.AutoModelForSeq2SeqLM.from_config(config, attn_implementation="eager")
    if family == "madlad":
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            is_scale = "norm" in name and name.endswith("weight") and family != "t5gemma"
            parameter.data = torch.randn_like(parameter) * 0.4 + is_scale
            # T5 scales its queries when it draws them, and not its scores.
            parameter.data /= 2 if name.endswith(".q.weight") else 1
    if family.startswith("marian"):
        model.final_logits_bias = torch.randn_like(model.final_logits_bias)
        # So that its ban counts.
        model.final_logits_bias[0, tokenizer.pad_token_id] = 5
        search = search | {"bad_words_ids": [[tokenizer.pad_token_id]]}
    model.generation_config = transformers.GenerationConfig(
        **ids | {"num_beams": 3, "max_length": 12} | search
    )
    return model.eval()


def encode(family, tokenizer, source, target):
    """The input, the decoder's whole sequence, and the options of a search."""
    languages = FAMILIES[family][2]
    if languages and not languages[0]:
        source = f"{languages[1]} {source}"
    inputs = tokenizer(source)["input_ids"]
    labels = tokenizer(text_target=target)["input_ids"]
    ids = special_ids(family, tokenizer)
    if family == "mbart25":
        return inputs, labels[-1:] + labels[:-1], {"decoder_start_token_id": labels[-1]}
    if family == "t5gemma":
        text = tokenizer(target, add_special_tokens=False)["input_ids"]
        return inputs, [ids["bos_token_id"], *text, ids["eos_token_id"]], {}
    forced = {"forced_bos_token_id": labels[0]} if languages and languages[0] else {}
    return inputs, [ids["decoder_start_token_id"], *labels], forced


def search(model, inputs, options):
    found = model.generate(
        torch.tensor([inputs]),
        attention_mask=torch.ones(1, len(inputs), dtype=torch.long),
        num_return_sequences=3,
        output_scores=True,
        return_dict_in_generate=True,
        **options,
    )
    ends = model.generation_config.eos_token_id
    ends = ends if isinstance(ends, list) else [ends]
    results = []
    for sequence, score in zip(found.sequences.tolist(), found.sequences_scores, strict=True):
        length = next((i for i in range(1, len(sequence)) if sequence[i] in ends), len(sequence))
        results.append({"tokens": sequence[1:length], "score": score.item()})
    return results


def make_endings_likely(family, model, tokenizer):
    """A random model would never end, so its end token is put near its favourite one."""
    inputs, _, options = encode(family, tokenizer, *PAIRS[0])
    favourite = search(model, inputs, options)[0]["tokens"][-1]
    end = torch.tensor(model.generation_config.eos_token_id).flatten()[-1]
    rows = model.get_output_embeddings().weight.data
    rows[end] = 0.85 * rows[favourite] + 0.3 * rows[end]
    if family.startswith("marian"):
        model.final_logits_bias[0, end] = model.final_logits_bias[0, favourite] - 0.5


def expectations(family, model, tokenizer):
    cases, arrays, loss, tokens = [], {}, 0, 0
    for source, target in PAIRS:
        inputs, sequence, options = encode(family, tokenizer, source, target)
        logits = model(
            input_ids=torch.tensor([inputs]),
            attention_mask=torch.ones(1, len(inputs), dtype=torch.long),
            decoder_input_ids=torch.tensor([sequence[:-1]]),
            use_cache=False,
        ).logits[0]
        arrays.setdefault("logits", logits[:8].detach())
        loss += torch.nn.functional.cross_entropy(
            logits, torch.tensor(sequence[1:]), reduction="sum"
        )
        tokens += len(sequence) - 1
        cases.append({"source": source, "target": target, "inputs": inputs, "sequence": sequence})
        cases[-1]["outputs"] = search(model, inputs, options)
    (loss / tokens).backward()
    for name, parameter in model.named_parameters():
        if parameter.grad is not None:
            arrays[name] = parameter.grad
    return {"cases": cases, "loss": loss.item() / tokens}, arrays


def write_family(family, folder):
    torch.manual_seed(0)
    tokenizer = load_tokenizer(family)
    model = random_model(family, tokenizer)
    make_endings_likely(family, model, tokenizer)
    model.save_pretrained(folder)
    expected, arrays = expectations(family, model, tokenizer)
    languages = FAMILIES[family][2] or (None, None)
    expected["languages"] = ["en" if languages[0] else "", "de" if languages[1] else ""]
    save_file(arrays, folder / "expected.safetensors")
    (folder / "expected.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=TOKENIZERS.parent)
    for family in FAMILIES:
        write_family(family, parser.parse_args().out / "families" / family)


if __name__ == "__main__":
    main()
