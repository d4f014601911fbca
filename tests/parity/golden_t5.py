"""Writes tiny random models of each T5 family, with transformers' logits and search results."""

import argparse
import json
from pathlib import Path

import torch
import transformers
from huggingface_hub import snapshot_download
from safetensors.torch import save_file

SIZES = {"vocab_size": 12, "d_model": 6, "d_kv": 4, "d_ff": 7, "num_heads": 2, "num_layers": 2}
GATED = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
# The settings, whether the head is the model's own, and the name that the embeddings are stored by.
VARIANTS = {
    "tied": ({"model_type": "t5"}, False, "shared"),
    "untied": ({"model_type": "t5", **GATED}, True, "shared"),
    "version_5": ({"model_type": "t5", **GATED}, True, "shared"),
    "no_shared": ({"model_type": "t5", **GATED}, True, "encoder.embed_tokens"),
    "mt5": ({"model_type": "mt5", **GATED}, True, "shared"),
    "umt5": ({"model_type": "umt5", **GATED}, True, "shared"),
    "byt5": (
        {"model_type": "t5", **GATED, "num_layers": 3, "num_decoder_layers": 1},
        True,
        "shared",
    ),
    "ul2": ({"model_type": "t5", "feed_forward_proj": "gated-silu"}, False, "shared"),
}
EOS, MAX_LENGTH = 1, 9


def write_model(folder, settings, own_head, table):
    settings = {**SIZES, **settings, "decoder_start_token_id": 0}
    model = transformers.AutoModelForSeq2SeqLM.from_config(
        transformers.AutoConfig.for_model(**settings)
    )
    if own_head:
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    weights = {}
    for name, parameter in model.named_parameters():
        parameter.data = torch.randn_like(parameter) * 0.6 + (parameter.dim() == 1)
        weights[name.replace("shared", table)] = parameter.data
    if folder.name == "version_5":
        settings |= {"tie_word_embeddings": True, "scale_decoder_outputs": False}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(settings) + "\n")
    save_file(weights, folder / "model.safetensors")
    return model.eval()


def logits_of(model, inputs, decoder_inputs):
    ids = {"input_ids": torch.tensor([inputs]), "decoder_input_ids": torch.tensor([decoder_inputs])}
    return model(**ids, use_cache=False).logits[0]


def t5x_search(model, inputs, beam, alpha=0.6):
    """T5X's rule with no cache, no top-k for each beam and no early stop: none changes it."""
    live, finished = [(0.0, [])], []
    for length in range(1, MAX_LENGTH + 1):
        extensions = [
            (score + step, [*tokens, token])
            for score, tokens in live
            for token, step in enumerate(
                logits_of(model, inputs, [0, *tokens])[-1].log_softmax(-1).tolist()
            )
        ]
        best = sorted(extensions, key=lambda entry: -entry[0])[: 2 * beam]
        penalty = ((5 + length) / 6) ** alpha
        finished += [(score / penalty, tokens[:-1]) for score, tokens in best if tokens[-1] == EOS]
        live = [entry for entry in best if entry[1][-1] != EOS][:beam]
    return sorted(finished or live, key=lambda entry: -entry[0])[:beam]


def transformers_search(model, inputs, beam):
    found = model.generate(
        torch.tensor([inputs]),
        num_beams=beam,
        num_return_sequences=beam,
        max_new_tokens=MAX_LENGTH,
        output_scores=True,
        return_dict_in_generate=True,
    )
    rows = [row[1:] for row in found.sequences.tolist()]
    rows = [row[: row.index(EOS)] if EOS in row else row for row in rows]
    return list(zip(found.sequences_scores.tolist(), rows, strict=True))


def sentence(length, vocab_size):
    return [*torch.randint(2, vocab_size, (length - 1,)).tolist(), EOS]


@torch.inference_mode()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).resolve().parents[1] / "golden")
    parser.add_argument("--pretrained", action="store_true", help="published models instead")
    args = parser.parse_args()
    torch.manual_seed(0)
    out = args.out / "t5"
    out.mkdir(exist_ok=True)
    models = {}
    if args.pretrained:
        for name in ("google-t5/t5-small", "google/flan-t5-small"):
            models[Path(name).name] = transformers.AutoModelForSeq2SeqLM.from_pretrained(
                name
            ).eval()
            (out / Path(name).name).symlink_to(
                snapshot_download(name, allow_patterns="config.json")
            )
    else:
        models = {name: write_model(out / name, *variant) for name, variant in VARIANTS.items()}

    # Long enough to reach the widest buckets of distance.
    inputs, decoder_inputs = (
        sentence(140, SIZES["vocab_size"]),
        [0, *sentence(24, SIZES["vocab_size"])],
    )
    logits = {name: logits_of(model, inputs, decoder_inputs) for name, model in models.items()}
    save_file(logits, out / "logits.safetensors")
    golden = {
        "inputs": inputs,
        "decoder_inputs": decoder_inputs,
        "max_length": MAX_LENGTH,
        "searches": [],
    }
    for name in [] if args.pretrained else ["tied", "untied", "umt5", "byt5"]:
        for length in (2, 5, 9):
            source = sentence(length, SIZES["vocab_size"])
            for method, beam in (("t5x", 1), ("t5x", 3), ("transformers", 3)):
                search = t5x_search if method == "t5x" else transformers_search
                case = {"model": name, "method": method, "beam": beam, "inputs": source}
                golden["searches"].append(case | {"results": search(models[name], source, beam)})
    (out / "cases.json").write_text(json.dumps(golden) + "\n")


if __name__ == "__main__":
    main()
