"""Answers each JSON list of lines with CTranslate2's translations, for compare.py."""

import json
import sys

import sentencepiece


def main() -> None:
    # CTranslate2 imports these if it can, for its converters, and they would count as its memory.
    sys.modules.update(dict.fromkeys(["torch", "transformers", "huggingface_hub"]))  # type: ignore[arg-type]
    import ctranslate2

    model, original, compute_type = sys.argv[1:4]
    threads, beam, max_length = map(int, sys.argv[4:])
    vocabulary = sentencepiece.SentencePieceProcessor(f"{original}/spiece.model")
    # For many lines its manual advises a batch on each thread, not threads within a batch.
    workers = threads if beam > 1 else 1
    translator = ctranslate2.Translator(
        model, compute_type=compute_type, inter_threads=workers, intra_threads=threads // workers
    )
    for request in sys.stdin:
        sources = [[*s, "</s>"] for s in vocabulary.encode(json.loads(request), out_type=str)]
        results = translator.translate_batch(
            sources,
            beam_size=beam,
            max_decoding_length=max_length,
            # Several batches for each worker, so that they finish together.
            max_batch_size=min(32, max(8, len(sources) // (3 * workers))),
        )
        print(json.dumps([vocabulary.decode(r.hypotheses[0]) for r in results]), flush=True)


if __name__ == "__main__":
    main()
