"""Fine-tunes a Hugging Face model with transformers, in full or with LoRA, for compare.py."""

import json
import sys
from functools import partial
from pathlib import Path

import peft
import torch
import transformers

from allocator import keep_freed_memory
from corpus import Batch, pad_rows
from recipe import ADAM_BETAS, ADAM_EPSILON, CLIP_NORM, PAD_ID, WEIGHT_DECAY
from torch_model import configure_process
from worker import LEARNING_RATE, serve_turns

IGNORED_LABEL = -100


def main() -> None:
    keep_freed_memory()
    folder, batches = sys.argv[1], json.loads(Path(sys.argv[2]).read_text())
    threads, lora_rank = map(int, sys.argv[3:])
    configure_process(threads)
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32)
    if lora_rank:
        adapter = peft.LoraConfig(r=lora_rank, lora_alpha=2 * lora_rank, target_modules=["q", "v"])
        model = peft.get_peft_model(model, adapter)
    model.train()
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(
        [
            {"params": [weight for weight in trained if weight.ndim > 1]},
            {"params": [weight for weight in trained if weight.ndim == 1], "weight_decay": 0.0},
        ],
        LEARNING_RATE,
        betas=ADAM_BETAS,
        eps=ADAM_EPSILON,
        weight_decay=WEIGHT_DECAY,
        fused=True,
    )

    def step(batch: Batch) -> float:
        source, target = (torch.tensor(pad_rows(side)) for side in zip(*batch, strict=True))
        labels = target.masked_fill(target == PAD_ID, IGNORED_LABEL)
        mask = source != PAD_ID
        loss = model(input_ids=source, attention_mask=mask, labels=labels, use_cache=False).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, CLIP_NORM, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        return float(loss.detach())

    serve_turns([partial(step, batch) for batch in batches])


if __name__ == "__main__":
    main()
