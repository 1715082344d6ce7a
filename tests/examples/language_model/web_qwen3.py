"""A tiny random Qwen3 for the page's tests, and its logits in float64."""

import gguf
import numpy as np

from language_model import tiny

# As in Qwen3-0.6B, the heads together are wider than the model.
WIDTH, HIDDEN, LAYERS, HEADS, KV_HEADS, SIZE = 64, 96, 2, 4, 2, 32
BASE, EPSILON = 1e6, 1e-6
SPECIAL = {"<|im_start|>": "CONTROL", "<|im_end|>": "CONTROL", "<think>": "USER_DEFINED"}
# As Qwen3's own template does, it uses a namespace, a reversed slice and strings' methods.
TEMPLATE = """
{%- if tools %}{{ tools | tojson }}{% endif %}
{%- set seen = namespace(last=-1) %}
{%- for each in messages[::-1] if each.content is string and not each.content.startswith('<x>') %}
    {%- set seen.last = (messages | length - 1) - loop.index0 %}
{%- endfor %}
{{- '<|im_start|>' + messages[seen.last].role + '\\n' + messages[0].content + '<|im_end|>\\n' }}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}
{%- if enable_thinking is defined and enable_thinking is false %}{{ '<think>' }}{% endif %}
"""


def tensors():
    random, rows = np.random.default_rng(3), tiny.SHAPE.vocabulary
    layer = {"attn_q": (HEADS * SIZE, WIDTH), "attn_output": (WIDTH, HEADS * SIZE)}
    layer |= dict.fromkeys(["attn_k", "attn_v"], (KV_HEADS * SIZE, WIDTH))
    layer |= dict.fromkeys(["ffn_gate", "ffn_up"], (HIDDEN, WIDTH)) | {"ffn_down": (WIDTH, HIDDEN)}
    layer |= {"attn_norm": WIDTH, "ffn_norm": WIDTH, "attn_q_norm": SIZE, "attn_k_norm": SIZE}
    shapes = {f"blk.{i}.{name}": shape for i in range(LAYERS) for name, shape in layer.items()}
    shapes |= {"token_embd": (rows, WIDTH), "output_norm": WIDTH}

    def values(name, shape):
        if name.endswith("norm"):
            return random.uniform(0.5, 1.5, shape)
        return random.normal(0, shape[1] ** -0.5, shape)

    return {name: values(name, shape).astype("f4") for name, shape in shapes.items()}


def vocabulary():
    """Its last tokens are Qwen's special ones, and none starts a text."""
    fields = tiny.vocabulary("qwen2") | {"tokenizer.chat_template": TEMPLATE}
    tokens, types = fields["tokenizer.ggml.tokens"], fields["tokenizer.ggml.token_type"]
    tokens[-len(SPECIAL) :] = SPECIAL
    types[-len(SPECIAL) :] = [int(gguf.TokenType[kind]) for kind in SPECIAL.values()]
    del fields["tokenizer.ggml.bos_token_id"]
    return fields | {"tokenizer.ggml.eos_token_id": tokens.index("<|im_end|>")}


def write(path, weights):
    sizes = {"context_length": 256, "embedding_length": WIDTH, "feed_forward_length": HIDDEN}
    sizes |= {"block_count": LAYERS, "rope.freq_base": BASE}
    attention = {"head_count": HEADS, "head_count_kv": KV_HEADS, "layer_norm_rms_epsilon": EPSILON}
    attention |= {"key_length": SIZE, "value_length": SIZE}
    sizes |= {f"attention.{key}": value for key, value in attention.items()}
    file = gguf.GGUFWriter(path, "qwen3")
    for key, value in ({f"qwen3.{key}": v for key, v in sizes.items()} | vocabulary()).items():
        if type(value) is int:
            file.add_uint32(key, value)
        else:
            file.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    for name, data in weights.items():
        file.add_tensor(f"{name}.weight", data)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()
    return path


def logits(weights, tokens):
    """The logits that follow each token."""
    count = len(tokens)
    turns = np.exp(1j * np.arange(count)[:, None, None] * BASE ** (-np.arange(0, SIZE, 2) / SIZE))

    def norm(x, gamma):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + EPSILON) * gamma

    def rotate(x):
        turned = (x[..., : SIZE // 2] + 1j * x[..., SIZE // 2 :]) * turns
        return np.concatenate([turned.real, turned.imag], axis=-1)

    x = weights["token_embd"][tokens].astype(np.float64)
    for layer in range(LAYERS):
        w = {name.removeprefix(f"blk.{layer}."): data for name, data in weights.items()}
        normal = norm(x, w["attn_norm"])
        q, k, v = ((normal @ w[f"attn_{each}"].T).reshape(count, -1, SIZE) for each in "qkv")
        q, k = rotate(norm(q, w["attn_q_norm"])), rotate(norm(k, w["attn_k_norm"]))
        k, v = (each.repeat(HEADS // KV_HEADS, axis=1) for each in (k, v))
        odds = np.tril(np.exp(np.einsum("thd,shd->hts", q, k) / SIZE**0.5))
        attended = np.einsum("hts,shd->thd", odds / odds.sum(-1, keepdims=True), v)
        x = x + attended.reshape(count, -1) @ w["attn_output"].T
        gate, up = (norm(x, w["ffn_norm"]) @ w[name].T for name in ("ffn_gate", "ffn_up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ w["ffn_down"].T
    return norm(x, weights["output_norm"]) @ weights["token_embd"].T
