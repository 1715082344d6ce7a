"""Writing a Llama or a Granite with experts, from the Hugging Face Hub, as a GGUF file in f16."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors
from huggingface_hub import cached_assets_path, hf_hub_download
from numpy.typing import NDArray

_ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "granitemoe": gguf.MODEL_ARCH.GRANITE_MOE}


def converted(repository: str, pre_tokenizer: str) -> Path:
    """The GGUF file, which is made on the first call and kept in the Hub's cache.

    The repository must have byte-level BPE, and one file of weights in bf16.
    """
    path = cached_assets_path("shadergen") / f"{repository.split('/')[1]}-f16.gguf"
    if not path.exists():
        config, unfinished = _json(repository, "config.json"), path.with_suffix(".part")
        file = gguf.GGUFWriter(unfinished, config["model_type"])
        file.add_name(repository)
        _add_sizes(file, config)
        _add_vocabulary(file, repository, pre_tokenizer)
        file.add_bos_token_id(config["bos_token_id"])
        file.add_eos_token_id(config["eos_token_id"])
        for name, values in _tensors(repository, config):
            is_f32 = values.ndim == 1 or name.endswith("ffn_gate_inp")
            file.add_tensor(f"{name}.weight", values if is_f32 else values.astype(np.float16))
        file.write_header_to_file()
        file.write_kv_data_to_file()
        file.write_tensors_to_file()
        file.close()
        unfinished.replace(path)
    return path


def _fetch(repository: str, name: str) -> bytes:
    return Path(hf_hub_download(repository, name)).read_bytes()


def _json(repository: str, name: str) -> Any:
    return json.loads(_fetch(repository, name))


def _add_sizes(file: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    file.add_context_length(config["max_position_embeddings"])
    file.add_embedding_length(config["hidden_size"])
    file.add_feed_forward_length(config["intermediate_size"])
    file.add_block_count(config["num_hidden_layers"])
    file.add_head_count(config["num_attention_heads"])
    file.add_head_count_kv(config["num_key_value_heads"])
    file.add_layer_norm_rms_eps(config["rms_norm_eps"])
    file.add_rope_freq_base(config["rope_theta"])
    if config["model_type"] == "granitemoe":
        file.add_expert_count(config["num_local_experts"])
        file.add_expert_used_count(config["num_experts_per_tok"])
        file.add_attention_scale(config["attention_multiplier"])
        file.add_embedding_scale(config["embedding_multiplier"])
        file.add_residual_scale(config["residual_multiplier"])
        file.add_logit_scale(config["logits_scaling"])


def _add_vocabulary(file: gguf.GGUFWriter, repository: str, pre_tokenizer: str) -> None:
    tokenizer = _json(repository, "tokenizer.json")
    added = {each["content"]: each["id"] for each in tokenizer["added_tokens"]}
    ids, types = tokenizer["model"]["vocab"] | added, gguf.TokenType
    tokens, merges = sorted(ids, key=ids.get), tokenizer["model"]["merges"]
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre(pre_tokenizer)
    file.add_token_list(tokens)
    file.add_token_types([types.CONTROL if each in added else types.NORMAL for each in tokens])
    file.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    file.add_add_bos_token(False)
    file.add_chat_template(_json(repository, "tokenizer_config.json")["chat_template"])


def _tensors(repository: str, config: dict[str, Any]) -> Iterator[tuple[str, NDArray[np.float32]]]:
    architecture = _ARCHITECTURES[config["model_type"]]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    tensors = dict(safetensors.deserialize(_fetch(repository, "model.safetensors")))  # type: ignore[no-untyped-call]
    for name in sorted(tensors):
        tensor = tensors.pop(name)
        data = np.frombuffer(tensor["data"], np.uint8)
        values = gguf.dequantize(data, gguf.GGMLQuantizationType.BF16).reshape(tensor["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # Rotary pairs are a head's two halves in safetensors, and neighbours in GGUF.
            halves = values.reshape(-1, 2, head_size // 2, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        if name.endswith("input_linear.weight"):  # each expert's gate, and then its up
            for part, half in zip(("gate", "up"), np.split(values, 2, axis=1), strict=True):
                yield f"blk.{name.split('.')[2]}.ffn_{part}_exps", half
        else:
            yield names[name.removesuffix(".weight")], values
