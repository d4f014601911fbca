"""Writes a Hugging Face T5 as llama.cpp's GGUF file. It has no vocabulary: the worker tokenises."""

import sys
from pathlib import Path

import gguf

from t5_checkpoint import T5Checkpoint


def describe(writer: gguf.GGUFWriter, t5: T5Checkpoint) -> None:
    writer.add_context_length(t5.config["n_positions"])
    writer.add_embedding_length(t5.embed_size)
    writer.add_feed_forward_length(t5.config["d_ff"])
    writer.add_block_count(t5.encoder_layers)
    writer.add_decoder_block_count(t5.decoder_layers)
    writer.add_head_count(t5.heads)
    writer.add_key_length(t5.head_size)
    writer.add_value_length(t5.head_size)
    writer.add_layer_norm_rms_eps(t5.epsilon)
    writer.add_relative_attn_buckets_count(t5.config["relative_attention_num_buckets"])
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(t5.config["vocab_size"])


def main() -> None:
    original, folder, weights = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
    t5 = T5Checkpoint(original)
    folder.mkdir(exist_ok=True)
    writer = gguf.GGUFWriter(folder / "model.gguf", "t5")
    describe(writer, t5)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.T5, max(t5.encoder_layers, t5.decoder_layers))
    for name, tensor in t5.weights.items():
        if "embed_tokens" in name or (t5.is_tied and name == "lm_head.weight"):
            continue  # Copies of the shared table.
        is_rounded = weights == "int8" and tensor.ndim == 2 and "attention_bias" not in name
        kind = gguf.GGMLQuantizationType.Q8_0 if is_rounded else gguf.GGMLQuantizationType.F32
        writer.add_tensor(
            names.get_name(name, try_suffixes=[".weight"]),
            gguf.quantize(tensor, kind),
            raw_dtype=kind,
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
