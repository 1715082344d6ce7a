"""GGUF files of random weights in each architecture of examples/llm. llama.cpp loads them."""

import functools
import zlib
from dataclasses import dataclass, field

import numpy as np
from benchmarks.llm_random import random_matrix, write_file


@dataclass(frozen=True)
class Design:
    """A model's sizes. `fields` adds to its metadata, by keys without the architecture's name."""

    architecture: str
    width: int
    hidden: int
    layers: int
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int
    experts: int = 0
    used: int = 0
    gain: float = 1  # of what each layer adds to x
    tied: bool = False
    fields: dict = field(default_factory=dict)


def linear_attention(key_heads, value_heads, size, taps=4):
    """The fields that size the linear attention of `qwen35`."""
    return {
        "ssm.group_count": key_heads,
        "ssm.time_step_rank": value_heads,
        "ssm.state_size": size,
        "ssm.inner_size": value_heads * size,
        "ssm.conv_kernel": taps,
    }


def yarn(factor, trained):
    scaling = {"type": "yarn", "factor": float(factor), "original_context_length": trained}
    return {f"rope.scaling.{key}": value for key, value in scaling.items()}


class RandomModel:
    """`tensors` as `{name: (data, format)}`, and `fields`. `format_of` takes a matrix's name.

    With `alike_layers`, which is quicker, layers share all matrices but their routers. A layer's
    experts always differ. In all, layers add no more to x than the embedding has. So tokens
    stay unlike each other, and spread over the experts.
    """

    def __init__(self, design, format_of, alike_layers=False):
        self.design, self.tensors = design, {}
        self._format_of, self._alike_layers = format_of, alike_layers
        self._random, self._matrix = np.random.default_rng(0), functools.cache(random_matrix)
        self._last_gain = design.gain * min(1, 2 * design.layers**-0.5)
        self.fields = {
            "context_length": 32768,
            "embedding_length": design.width,
            "feed_forward_length": design.hidden,
            "block_count": design.layers,
            "vocab_size": design.vocabulary,
            "attention.head_count": design.heads,
            "attention.head_count_kv": design.kv_heads,
            "attention.key_length": design.head_size,
            "attention.value_length": design.head_size,
            "attention.layer_norm_rms_epsilon": 1e-5,
            **design.fields,
        }
        shape = design.vocabulary, design.width
        self.matrix("token_embd", *shape, gain=1 if design.tied else design.width**0.5)
        if not design.tied:
            self.matrix("output", *shape)
        self.norm("output_norm")
        for index in range(design.layers):
            self._block(f"blk.{index}", index)

    def write(self, path, fields=()):
        """`fields` adds to the metadata, by whole keys. By default it has no vocabulary."""
        own = {f"{self.design.architecture}.{key}": value for key, value in self.fields.items()}
        return write_file(path, self.design.architecture, own | dict(fields), self.tensors)

    def matrix(self, name, *shape, gain=1, biased=False):
        is_router = name.endswith("ffn_gate_inp")
        format = "f32" if is_router else self._format_of(name)
        seed = name.split(".")[-1] if self._alike_layers and not is_router else name
        rows = int(np.prod(shape[:-1]))
        data = self._matrix(rows, shape[-1], format, zlib.crc32(seed.encode()), gain)
        self.tensors[f"{name}.weight"] = data.reshape(*shape[:-1], -1), format
        if biased:
            self.floats(f"{name}.bias", shape[:-1], -0.2, 0.2)

    def floats(self, name, shape, low, high):
        self.tensors[name] = self._random.uniform(low, high, shape).astype(np.float32), "f32"

    def norm(self, name, size=None):
        self.floats(f"{name}.weight", size or self.design.width, 0.5, 1.5)

    def _block(self, at, index):
        kind = self.design.architecture
        self.norm(f"{at}.attn_norm")
        if kind == "qwen35" and (index + 1) % self.fields.get("full_attention_interval", 4):
            self._linear_attention(at)
        else:
            self._attention(at, kind)
        norms = {
            "gemma3": ["post_attention_norm", "ffn_norm", "post_ffw_norm"],
            **dict.fromkeys(["gpt-oss", "qwen35"], ("post_attention_norm",)),
        }
        for name in norms.get(kind, ["ffn_norm"]):
            self.norm(f"{at}.{name}")
        self._feed_forward(at, biased=kind == "gpt-oss")

    def _attention(self, at, kind):
        width, size, biased = self.design.width, self.design.head_size, kind == "gpt-oss"
        queries, keys = self.design.heads * size, self.design.kv_heads * size
        for name, rows in {"q": queries * (1 + (kind == "qwen35")), "k": keys, "v": keys}.items():
            self.matrix(f"{at}.attn_{name}", rows, width, biased=biased)
        self.matrix(f"{at}.attn_output", width, queries, gain=self._last_gain, biased=biased)
        if kind in ("qwen3", "qwen3moe", "qwen35", "gemma3"):
            self.norm(f"{at}.attn_q_norm", size)
            self.norm(f"{at}.attn_k_norm", size)
        if kind == "gpt-oss":
            self.floats(f"{at}.attn_sinks.weight", self.design.heads, -1, 3)

    def _linear_attention(self, at):
        size, heads = self.fields["ssm.state_size"], self.fields["ssm.time_step_rank"]
        channels = (2 * self.fields["ssm.group_count"] + heads) * size
        rows = {"attn_qkv": channels, "attn_gate": heads * size}
        for name, count in (rows | {"ssm_alpha": heads, "ssm_beta": heads}).items():
            self.matrix(f"{at}.{name}", count, self.design.width)
        self.matrix(f"{at}.ssm_out", self.design.width, heads * size, gain=self._last_gain)
        self.floats(f"{at}.ssm_conv1d.weight", (channels, self.fields["ssm.conv_kernel"]), -1, 1)
        self.floats(f"{at}.ssm_dt.bias", heads, -2, 0)
        self.floats(f"{at}.ssm_a", heads, -1, -0.05)
        self.norm(f"{at}.ssm_norm", size)

    def _feed_forward(self, at, biased):
        width, hidden, experts = self.design.width, self.design.hidden, self.design.experts
        if experts:
            self.fields |= {"expert_count": experts, "expert_used_count": self.design.used}
            self.fields["expert_feed_forward_length"] = hidden
            self.matrix(f"{at}.ffn_gate_inp", experts, width, gain=2, biased=biased)
        count, end = ([experts], "_exps") if experts else ([], "")
        self.matrix(f"{at}.ffn_gate{end}", *count, hidden, width, biased=biased)
        self.matrix(f"{at}.ffn_up{end}", *count, hidden, width, biased=biased)
        down = f"{at}.ffn_down{end}"
        self.matrix(down, *count, width, hidden, gain=self._last_gain, biased=biased)
