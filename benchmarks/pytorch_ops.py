"""The library's ops as a PyTorch user would write them."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

Work = tuple[Callable[..., Any], list[torch.Tensor]]


def counterpart(op: str, axes: dict[str, Any], call: dict[str, int]) -> Work | None:
    """A function and its arguments on the GPU, or None for a case that is not compared."""
    dtype = {"f32": torch.float32, "f16": torch.float16, "i32": torch.int32}[axes["dtype"]]

    def floats(*names: str) -> torch.Tensor:
        return torch.rand([call[name] for name in names], device="cuda", dtype=dtype)

    def ids(bound: int, *names: str) -> torch.Tensor:
        shape = [call[name] for name in names]
        return torch.randint(1 if bound > 2 else 0, bound, shape, device="cuda", dtype=torch.int32)

    match op:
        case "layer_norm":
            return _layer_norm, [floats("rows", "width"), floats("width"), floats("width")]
        case "rms_norm":
            return _rms_norm, [floats("rows", "width"), floats("width")]
        case "skip_layer_norm" | "skip_rms_norm":
            norm, count = (_layer_norm, 2) if op == "skip_layer_norm" else (_rms_norm, 1)
            weights = [floats("width") for _ in range(count)]
            rows = [floats("rows", "width"), floats("rows", "width")]
            return lambda x, skip, *w: (norm(total := x + skip, *w), total), rows + weights
        case "group_norm":
            groups, x = call["groups"], floats("batch", "channels", "spatial")
            tensors = [x, floats("channels"), floats("channels")]
            return lambda x, gamma, beta: functional.group_norm(x, groups, gamma, beta), tensors
        case "embed_layer_norm":
            tables = [floats("V", "H"), floats("P", "H"), floats("G", "H")]
            tokens = [ids(call["V"], "B", "S"), ids(call["G"], "B", "S")]
            return _embed, [*tokens, *tables, floats("H"), floats("H")]
        case "reduce" if axes["op"] in ("sum", "logsumexp"):
            fold = getattr(torch, axes["op"])
            return lambda x: fold(x, 1), [floats("outer", "size", "inner")]
        case "ngram_hash":
            return _ngram_hash, [ids(50000, "B", "S"), ids(2**31 - 1, "N"), ids(2**24, "heads")]
        case "softmax":
            softmax = torch.log_softmax if axes["log"] else torch.softmax
            return lambda x: softmax(x, -1), [floats("rows", "width")]
        case "rotary_embedding":
            x, angles = floats("B", "S", "heads", "headSize"), floats("P", "pairs")
            rotate = _rotate_neighbours if axes["interleaved"] else _rotate_halves
            return rotate, [x, angles.cos(), angles.sin(), ids(call["P"], "B", "S")]
        case "glu":
            approximate = "tanh" if axes["activation"] == "gelu_tanh" else "none"
            if axes["activation"] == "silu":
                return lambda gate, up: functional.silu(gate) * up, [floats("n"), floats("n")]
            return (
                lambda gate, up: functional.gelu(gate, approximate=approximate) * up,
                [floats("n"), floats("n")],
            )
    return None


def _layer_norm(x: Any, gamma: Any, beta: Any) -> Any:
    return functional.layer_norm(x, gamma.shape, gamma, beta)


def _rms_norm(x: Any, gamma: Any) -> Any:
    return functional.rms_norm(x, gamma.shape, gamma, 1e-5)


def _embed(words: Any, segments: Any, word: Any, position: Any, segment: Any, *weights: Any) -> Any:
    total = functional.embedding(words, word) + functional.embedding(segments, segment)
    return _layer_norm(total + position[: words.shape[1]], *weights)


def _ngram_hash(tokens: Any, multipliers: Any, sizes: Any) -> Any:
    lookback, length = len(multipliers) - 1, tokens.shape[1]
    history = functional.pad(tokens, (lookback, 0))
    mixed, hashes = tokens * multipliers[0], []
    for back, divisors in enumerate(sizes.chunk(lookback), 1):
        mixed = mixed ^ (history[:, lookback - back :][:, :length] * multipliers[back])
        hashes.append(mixed[..., None] % divisors)
    return torch.cat(hashes, -1)


def _rotated(a: Any, b: Any, cos: Any, sin: Any, positions: Any) -> list[Any]:
    cosine, sine = cos[positions][:, :, None], sin[positions][:, :, None]
    return [a * cosine - b * sine, a * sine + b * cosine]


def _rotate_halves(x: Any, *angles: Any) -> Any:
    return torch.cat(_rotated(*x.chunk(2, -1), *angles), -1)


def _rotate_neighbours(x: Any, *angles: Any) -> Any:
    return torch.stack(_rotated(x[..., ::2], x[..., 1::2], *angles), -1).flatten(-2)
