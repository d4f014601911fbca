"""Answers each JSON list of texts with CTranslate2's outputs for BART or Marian, for compare.py."""

import json
import sys
from pathlib import Path

import sentencepiece
from tokenizers import Tokenizer


def main() -> None:
    # CTranslate2 imports these if it can, for its converters, and they would count as its memory.
    sys.modules.update(dict.fromkeys(["torch", "transformers", "huggingface_hub"]))  # type: ignore[arg-type]
    import ctranslate2

    model, original, compute_type = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
    threads, workers = map(int, sys.argv[4:])
    search = json.loads((original / "generation_config.json").read_text())
    is_marian = (original / "source.spm").exists()
    if is_marian:
        source, target = (
            sentencepiece.SentencePieceProcessor(str(original / f"{side}.spm"))
            for side in ("source", "target")
        )
    else:
        tokenizer = Tokenizer.from_file(str(original / "tokenizer.json"))
    translator = ctranslate2.Translator(
        model, compute_type=compute_type, inter_threads=workers, intra_threads=threads // workers
    )
    for request in sys.stdin:
        texts = json.loads(request)
        if is_marian:
            sources = [[*pieces, "</s>"] for pieces in source.encode(texts, out_type=str)]
        else:
            sources = [tokenizer.encode(text).tokens for text in texts]
        results = translator.translate_batch(
            sources,
            target_prefix=None if is_marian else [["<s>"]] * len(texts),
            beam_size=search["num_beams"],
            # transformers counts the decoder's start.
            max_decoding_length=search["max_length"] - 1,
            min_decoding_length=search["min_length"] - 1,
            length_penalty=search.get("length_penalty", 1),
            no_repeat_ngram_size=search.get("no_repeat_ngram_size", 0),
            # A whole number of batches for each worker, so that they finish together.
            max_batch_size=min(32, -(-len(sources) // workers)),
        )
        best = [result.hypotheses[0] for result in results]
        if is_marian:
            outputs = target.decode(best)
        else:
            outputs = [tokenizer.decode(list(map(tokenizer.token_to_id, one))) for one in best]
        print(json.dumps(outputs), flush=True)


if __name__ == "__main__":
    main()
