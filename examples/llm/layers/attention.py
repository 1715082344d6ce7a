"""Attention over a paged cache of keys and values."""

from __future__ import annotations

import numpy as np

from shadergen.runtime import Tensor

from ..file import ModelFile, Weight
from ..rotary import Rotary, head_size
from ..step import Step
from .linear import Linear, Norm, Output


class Attention:
    """Causal attention with grouped heads, in the block whose tensors' names start with `at`.

    With a `window`, a query sees that many keys. `head_norms` normalises each head of q and k.
    If `gated`, the file's q has a gate after each head, which scales that head's result.
    """

    def __init__(
        self,
        file: ModelFile,
        at: str,
        rotary: Rotary,
        *,
        scale: float = 0,
        window: int = 0,
        epsilon: float | None = None,
        head_norms: bool = False,
        biases: bool = False,
        sinks: bool = False,
        gated: bool = False,
        post_norm: Norm | None = None,
    ) -> None:
        self.heads, self.kv_heads, self.size = heads, kv_heads, size = _sizes(file)
        self.rotary, self.window, self.gated = rotary, window, gated
        self.scale, self.epsilon = scale or size**-0.5, file.epsilon
        norm = Norm.read(file, f"{at}.attn_norm", epsilon)
        rows = {"q": heads * size * (1 + gated), "k": kv_heads * size, "v": kv_heads * size}
        q, k, v = (file.weight(f"{at}.attn_{name}", rows[name], file.width) for name in rows)
        bias = output_bias = None
        if biases:
            parts = [file.bias(f"{at}.attn_{name}", rows[name]).as_f32() for name in rows]
            bias = Weight("f32", np.concatenate(parts))
            output_bias = file.bias(f"{at}.attn_output", file.width)
        self.qkv = Linear((*(_gates_first(q, size) if gated else [q]), k, v), norm, bias)
        output = file.weight(f"{at}.attn_output", file.width, heads * size)
        self.output = Output(Linear((output,), bias=output_bias), post_norm)
        normed = "qk" if head_norms else ""
        self.gammas = {f"{n}_gamma": file.weight(f"{at}.attn_{n}_norm", size) for n in normed}
        self.sinks = file.weight(f"{at}.attn_sinks", heads) if sinks else None

    def record(self, step: Step, x: Tensor) -> Tensor:
        """Project x to q, k and v, add k and v to the cache, and attend to all that it holds."""
        heads, kv_heads = self.heads, self.kv_heads
        qkv = self.qkv.record(step, x).reshape(len(x), -1, self.size)
        caches = {
            name: step.cache.paged((self, name), kv_heads, self.size)
            for name in ("k_cache", "v_cache")
        }
        q = step.add(
            "paged_kv_append",
            q=qkv[:, -heads - 2 * kv_heads : -2 * kv_heads],
            k=qkv[:, -2 * kv_heads : -kv_heads],
            v=qkv[:, -kv_heads:],
            places=step.batch.places[: len(x)],
            cos_sin=step.cache.cos_sin(self.rotary),
            interleaved=self.rotary.interleaved,
            epsilon=self.epsilon,
            **{name: step.weights.floats(gamma) for name, gamma in self.gammas.items()},
            **caches,
        )
        y = self._attend(step, q, caches)
        if self.gated:
            gate = qkv[:, :heads] if len(x) == 1 else step.add("convert", x=qkv[:, :heads])
            y = step.add("glu", gate=gate.reshape(-1), up=y.reshape(-1), activation="sigmoid")
        return y.reshape(len(x), -1)

    def _attend(self, step: Step, q: Tensor, caches: dict[str, Tensor]) -> Tensor:
        how = {"q": q, "scale": self.scale, "window": self.window, "halfPrecision": True}
        if step.cache.slots == 1 and not self.sinks:
            # A lone sequence has its pages in order, so the kernel need not wait for a table.
            shape = -1, self.kv_heads, self.size
            rows = {name: cache.reshape(shape)[: step.reach] for name, cache in caches.items()}
            return step.add("attention", start=step.batch.places[0, :1], **rows, **how)
        how["sinks"] = step.weights.floats(self.sinks) if self.sinks else None
        how["page_table"] = step.cache.page_table(step.reach)
        return step.add("paged_attention", **caches, **step.extents, **how)


def windows(file: ModelFile, window: int, period: int) -> list[int]:
    """Each block's window. The last block of each period has none, and sees every key."""
    period = file.size("attention.sliding_window_pattern", period, least=0)
    counts = range(1, len(file.blocks) + 1)
    return [0 if period and count % period == 0 else window for count in counts]


def _sizes(file: ModelFile) -> tuple[int, int, int]:
    heads, size = file.size("attention.head_count"), head_size(file)
    if heads % (kv_heads := file.size("attention.head_count_kv", heads)):
        raise file.fault("attention.head_count_kv", kv_heads, f"which does not divide {heads}")
    if (values := file.size("attention.value_length", size)) != size:
        raise file.fault("attention.value_length", values, f"and must be the keys' {size}")
    if not file.setting("attention.causal", True):
        raise file.fault("attention.causal", False, "so the model does not continue text")
    return heads, kv_heads, size


def _gates_first(q: Weight, size: int) -> list[Weight]:
    """Part the rows of the gates from those of the heads that they follow."""
    row = q.data.shape[1]
    halves = q.data.reshape(-1, 2, size, row)
    return [Weight(q.format, halves[:, half].reshape(-1, row)) for half in (1, 0)]
