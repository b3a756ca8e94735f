"""Usage: write_gguf.py MODEL FILE. Downloads SmolLM2 and writes it as llama.cpp reads it, in half precision."""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokens, scores, types = zip(*gguf.BpeVocab(folder).all_tokens(), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_scores(scores)
    writer.add_token_types(types)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def add_weights(writer: gguf.GGUFWriter, config: dict[str, Any], path: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half_head = config["hidden_size"] // config["num_attention_heads"] // 2
    with gguf.utility.SafetensorsLocal(path) as tensors:
        for name, tensor in tensors.items():
            weight = gguf.dequantize(tensor.mmap_bytes(), gguf.GGMLQuantizationType.BF16).reshape(tensor.shape)
            if "q_proj" in name or "k_proj" in name:
                # llama.cpp rotates neighbours, where transformers rotates a head's two halves.
                weight = weight.reshape(-1, 2, half_head, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
            stored = weight.astype(np.float16 if weight.ndim == 2 else np.float32)
            writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), stored)


def main(model: str, output: str) -> None:
    files = ("config.json", "tokenizer.json", "model.safetensors")
    config_path, tokenizer_path, weights_path = (Path(hf_hub_download(model, name)) for name in files)
    config = json.loads(config_path.read_text())
    writer = gguf.GGUFWriter(output, "llama")
    add_shape(writer, config)
    add_vocabulary(writer, tokenizer_path.parent)
    add_weights(writer, config, weights_path)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
