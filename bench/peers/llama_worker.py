"""Decodes T5 greedily with llama.cpp, for compare.py. Its high-level class has no encoder."""

from collections.abc import Callable
from typing import Any

import llama_cpp
import numpy as np

from recipe import EOS_ID, PAD_ID
from translation_job import Ids, TranslationJob

LONGEST_SOURCE = 256  # Its buffers grow with this. newstest2014's longest line has half as many.
CACHE_TYPES = {"f32": llama_cpp.GGML_TYPE_F32, "f16": llama_cpp.GGML_TYPE_F16}
DISCARD_LOG = llama_cpp.llama_log_callback(lambda *_: None)


def new_context(job: TranslationJob, model: Any) -> Any:
    settings = llama_cpp.llama_context_default_params()
    settings.n_ctx = settings.n_batch = settings.n_ubatch = max(LONGEST_SOURCE, job.max_length)
    settings.n_threads = settings.n_threads_batch = job.threads
    settings.type_k = settings.type_v = CACHE_TYPES[job.options["cache"]]
    settings.flash_attn_type = job.options["flash_attention"]
    return llama_cpp.llama_init_from_model(model, settings)


def main() -> None:
    job = TranslationJob.from_arguments()
    llama_cpp.llama_log_set(DISCARD_LOG, None)
    llama_cpp.llama_backend_init()
    path = f"{job.model}/model.gguf"
    model = llama_cpp.llama_model_load_from_file(
        path.encode(), llama_cpp.llama_model_default_params()
    )
    context = model and new_context(job, model)
    if not context:
        raise SystemExit(f"llama.cpp cannot load {path}.")
    vocab_size = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))

    def run(stack: Callable[[Any, Any], int], ids: Ids) -> None:
        tokens = (llama_cpp.llama_token * len(ids))(*ids)
        if status := stack(context, llama_cpp.llama_batch_get_one(tokens, len(ids))):
            raise SystemExit(f"llama.cpp failed with status {status}.")

    def translate(source: Ids) -> Ids:
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(context), False)
        run(llama_cpp.llama_encode, source)
        output = [PAD_ID]
        for _ in range(job.max_length):
            run(llama_cpp.llama_decode, output[-1:])
            logits = llama_cpp.llama_get_logits_ith(context, -1)
            token = int(np.ctypeslib.as_array(logits, (vocab_size,)).argmax())
            if token == EOS_ID:
                break
            output.append(token)
        return output[1:]

    job.serve(lambda sources: list(map(translate, sources)))


if __name__ == "__main__":
    main()
