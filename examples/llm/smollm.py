"""SmolLM2-135M-Instruct, downloaded from the Hugging Face Hub and written as a GGUF file in f16."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors
from huggingface_hub import cached_assets_path, hf_hub_download

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"


def download() -> Path:
    """The GGUF file, which is made on the first call and kept in the Hub's cache."""
    path = cached_assets_path("shadergen") / "SmolLM2-135M-Instruct-f16.gguf"
    if not path.exists():
        config, unfinished = json.loads(_fetch("config.json")), path.with_suffix(".part")
        file = gguf.GGUFWriter(unfinished, "llama")
        _add_sizes(file, config)
        _add_vocabulary(file, config)
        _add_tensors(file, config)
        file.write_header_to_file()
        file.write_kv_data_to_file()
        file.write_tensors_to_file()
        file.close()
        unfinished.replace(path)
    return path


def _fetch(name: str) -> bytes:
    return Path(hf_hub_download(REPOSITORY, name)).read_bytes()


def _add_sizes(file: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    file.add_name(REPOSITORY)
    file.add_context_length(config["max_position_embeddings"])
    file.add_embedding_length(config["hidden_size"])
    file.add_feed_forward_length(config["intermediate_size"])
    file.add_block_count(config["num_hidden_layers"])
    file.add_head_count(config["num_attention_heads"])
    file.add_head_count_kv(config["num_key_value_heads"])
    file.add_layer_norm_rms_eps(config["rms_norm_eps"])
    file.add_rope_freq_base(config["rope_theta"])


def _add_vocabulary(file: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    tokenizer = json.loads(_fetch("tokenizer.json"))
    ids, control = tokenizer["model"]["vocab"], {each["id"] for each in tokenizer["added_tokens"]}
    types = gguf.TokenType
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre("smollm")
    file.add_token_list(sorted(ids, key=ids.get))
    file.add_token_types([types.CONTROL if i in control else types.NORMAL for i in range(len(ids))])
    file.add_token_merges(tokenizer["model"]["merges"])
    file.add_bos_token_id(config["bos_token_id"])
    file.add_eos_token_id(config["eos_token_id"])
    file.add_add_bos_token(False)
    file.add_chat_template(json.loads(_fetch("tokenizer_config.json"))["chat_template"])


def _add_tensors(file: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    tensors = dict(safetensors.deserialize(_fetch("model.safetensors")))  # type: ignore[no-untyped-call]
    for name, tensor in sorted(tensors.items()):
        data = np.frombuffer(tensor["data"], np.uint8)
        values = gguf.dequantize(data, gguf.GGMLQuantizationType.BF16).reshape(tensor["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # Rotary pairs are a head's two halves in safetensors, and neighbours in GGUF.
            halves = values.reshape(-1, 2, head_size // 2, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        stored = values.astype(np.float16) if values.ndim == 2 else values
        file.add_tensor(f"{names[name.removesuffix('.weight')]}.weight", stored)


if __name__ == "__main__":
    print(download())
