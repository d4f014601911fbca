"""Saves a Marian of opus-mt-en-de's shape with random weights, for compare.py."""

import json
import sys
from pathlib import Path

import sentencepiece
import torch
import transformers

VOCABULARY_SIZE = 58101


def main() -> None:
    folder, tokens = Path(sys.argv[1]), int(sys.argv[2])
    folder.mkdir(exist_ok=True)
    pieces = ["</s>", "<unk>"]
    for side, text in zip(("source", "target"), sys.argv[3:], strict=True):
        with (folder / f"{side}.spm").open("wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                input=text, model_writer=file, vocab_size=12000, model_type="bpe", minloglevel=2
            )
        trained = sentencepiece.SentencePieceProcessor(str(folder / f"{side}.spm"))
        pieces += trained.id_to_piece(list(range(3, trained.vocab_size())))
    pieces = list(dict.fromkeys(pieces))
    pieces += [f"▁word{i}" for i in range(VOCABULARY_SIZE - 1 - len(pieces))] + ["<pad>"]
    (folder / "vocab.json").write_text(json.dumps({piece: i for i, piece in enumerate(pieces)}))
    files = (str(folder / name) for name in ("source.spm", "target.spm", "vocab.json"))
    transformers.MarianTokenizer(*files).save_pretrained(folder)

    pad = VOCABULARY_SIZE - 1
    ids = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": 0}
    sizes = {"layers": 6, "attention_heads": 8, "ffn_dim": 2048}
    config = transformers.AutoConfig.for_model(
        "marian",
        vocab_size=VOCABULARY_SIZE,
        d_model=512,
        activation_function="swish",
        scale_embedding=True,
        max_position_embeddings=512,
        **{f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in sizes.items()},
        **ids,
    )
    torch.manual_seed(0)
    model = transformers.MarianMTModel(config)
    model.final_logits_bias = torch.randn(1, VOCABULARY_SIZE) / 10
    model.generation_config = transformers.GenerationConfig(
        num_beams=4,
        max_length=tokens + 1,
        bad_words_ids=[[pad]],
        min_length=tokens + 1,
        **ids,
    )
    model.save_pretrained(folder)


if __name__ == "__main__":
    main()
