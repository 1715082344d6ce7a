"""Tiny random models, each with one of the vocabularies that the examples read."""

import dataclasses

import numpy as np
from benchmarks.llm_random import TINY, random_tensors, write_model
from gguf import TokenType

SHAPE = dataclasses.replace(TINY, context=64)
CONTROL = ["<unk>", "<s>", "</s>"]
TEMPLATE = "{{ bos_token }}{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}bot:"
RAISES = "{{ raise_exception('no system role') }}"
# Several of these cross the edge of a word by one rule and not by another.
MERGES = [
    *("t h", "th e", "Ġ the", "i n", "Ġ a", "e r", "Ġ Ġ", "ĠĠ Ġ", "Ċ Ċ", ". Ċ", "' s", "' S"),
    *("1 2", "12 3", "123 4", "Ġ 1", "( a", "Ã ©", "l l", "h e", "he ll", "r e", "e Ġ"),
]
PIECES = [
    *"▁abcdehilnorstu1é",
    *("he", "▁t", "th", "▁the", "the", "in", "er", "▁a", "▁▁", "ll", "re", "ere", "hell", "▁in"),
]


def _padded(tokens, types):
    spare = range(SHAPE.vocabulary - len(tokens))
    return {
        "tokenizer.ggml.tokens": [*tokens, *(f"<spare{index}>" for index in spare)],
        "tokenizer.ggml.token_type": [*map(int, types), *(int(TokenType.NORMAL) for _ in spare)],
        "tokenizer.ggml.bos_token_id": 1,
        "tokenizer.ggml.eos_token_id": 2,
        "tokenizer.chat_template": TEMPLATE,
    }


def vocabulary(rule):
    """The metadata of a vocabulary: SentencePiece's for `llama`, and otherwise byte-level BPE."""
    control = [TokenType.CONTROL] * len(CONTROL)
    if rule == "llama":
        tokens = [*CONTROL, *(f"<0x{byte:02X}>" for byte in range(256)), *PIECES]
        types = control + [TokenType.BYTE] * 256 + [TokenType.NORMAL] * len(PIECES)
        scores = [-float(index) for index in range(SHAPE.vocabulary)]
        own = {"tokenizer.ggml.model": "llama", "tokenizer.ggml.scores": scores}
        return _padded(tokens, types) | own
    # A byte is written as its own character if that is printable, and else as one from 256 on.
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    letters = map(chr, [*printable, *range(256, 512 - len(printable))])
    words = [*letters, *(merge.replace(" ", "") for merge in MERGES), "hello"]
    return _padded([*CONTROL, *words], control + [TokenType.NORMAL] * len(words)) | {
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": rule,
        "tokenizer.ggml.merges": MERGES,
    }


def tensors(formats=(), shape=SHAPE):
    """Random tensors in q8_0, but for those whose names end as a key of `formats` does."""
    formats = dict(formats)
    return random_tensors(
        shape, lambda name: next((formats[end] for end in formats if name.endswith(end)), "q8_0")
    )


def write(path, weights=None, fields=(), shape=SHAPE, **options):
    fields = vocabulary("smollm") | dict(fields)
    return write_model(path, shape, weights or tensors(shape=shape), fields, **options)


def prompt(count):
    return np.random.default_rng(count).integers(3, SHAPE.vocabulary, count).tolist()


# Every format. v's differs from q's and k's, and the second layer's gate from its up.
EVERY_FORMAT = {
    "token_embd": "q5_k",
    "0.attn_v": "q6_k",
    "0.attn_output": "bf16",
    "0.ffn_down": "q5_0",
    "1.attn_q": "f16",
    "1.attn_output": "f32",
    "1.ffn_gate": "q4_0",
    "1.ffn_down": "q4_k",
}


def write_faulty(folder):
    """Files that must be refused, as `{path: what the message says}`."""
    good = tensors()
    whole = write(folder / "whole.gguf", good).read_bytes()
    iq3_s = np.zeros((SHAPE.width, 110), np.uint8), "iq3_s"
    bias = np.zeros(SHAPE.width, np.float32), "f32"
    cut = {"weights": whole[:-100], "tensor list": whole[: whole.index(b"blk.1.")]}
    cut |= {"vocabulary": whole[: whole.index(b"</s>")], "counts": whole[:10]}
    written = {
        "the architecture `qwen2`": {"architecture": "qwen2"},
        "`blk.1.attn_q.weight` is in iq3_s": {"weights": good | {"blk.1.attn_q.weight": iq3_s}},
        "`blk.0.attn_q.bias` is no part": {"weights": good | {"blk.0.attn_q.bias": bias}},
        "has no tensor `blk.2.attn_norm.weight`": {"fields": {"llama.block_count": 3}},
        "and must have [768, 256]": {"fields": {"llama.feed_forward_length": 768}},
        "scales positions by `longrope`": {"fields": {"llama.rope.scaling.type": "longrope"}},
        "the tokenizer `tekken`": {"fields": {"tokenizer.ggml.pre": "tekken"}},
        "its chat template fails": {"fields": {"tokenizer.chat_template": "{% if %}"}},
        "`llama.attention.head_count` is 0": {"fields": {"llama.attention.head_count": 0}},
        "too few for 2147483648 layers": {"fields": {"llama.block_count": 2**31}},
        "`llama.rope.freq_base` is 0": {"fields": {"llama.rope.freq_base": 0.0}},
        "bos_token_id` is 999": {"fields": {"tokenizer.ggml.bos_token_id": 999}},
        "eos_token_id` is 999": {"fields": {"tokenizer.ggml.eos_token_id": 999}},
        "321 tokens and 320 embeddings": {"fields": {"tokenizer.ggml.tokens": ["a"] * 321}},
        "scores` is too short": {"fields": vocabulary("llama") | {"tokenizer.ggml.scores": [0.0]}},
        "the merge `t what`": {"fields": {"tokenizer.ggml.merges": ["t what"]}},
        "no system role": {"fields": {"tokenizer.chat_template": RAISES}},
        "not finite": {"weights": good | {"output_norm.weight": (bias[0] + np.nan, "f32")}},
    }
    faults = {
        write(folder / f"{index}.gguf", **{"weights": good} | options): message
        for index, (message, options) in enumerate(written.items())
    }
    for name, data in (cut | {"empty": b"", "page": b"<!doctype html>"}).items():
        (path := folder / f"{name}.gguf").write_bytes(data)
        faults[path] = "is truncated" if name in cut else "is not a GGUF file"
    return faults
