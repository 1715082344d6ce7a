"""Attention, as one call with no matrix of scores in memory."""

from __future__ import annotations

from typing import Any

from shadergen.runtime import Tensor

from ..recorder import has_vectors, moved
from ..table import FLOATS, Declined, handles
from ..tracer import Tracer
from .movement import concat, pad


def attend(
    t: Tracer, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, **attributes: Any
) -> Tensor:
    """Attention on tensors of `[batch, heads, tokens, size]`."""
    if max(q.shape[3], v.shape[3]) > 512:
        raise Declined("heads of over 512")
    if mask is not None:
        mask = mask.broadcast_to((*q.shape[:3], k.shape[2]))
    y = t.call(
        "batched_attention", q=_heads(t, q), k=_heads(t, k), v=_heads(t, v), mask=mask, **attributes
    )
    return moved(y[..., : v.shape[3]], 2, 1)


def _heads(t: Tracer, x: Tensor) -> Tensor:
    """x with its tokens before its heads, each of which is whole, aligned vectors."""
    x = moved(x, 1, 2)
    if has_vectors(x, 8) and x.shape[3] % 8 == 0:
        return x
    return t.dense(pad(t, x, {3: (0, -x.shape[3] % 8)}))


@handles(
    "Attention",
    types=FLOATS,
    left_window_size=[-1],
    right_window_size=[-1],
    softmax_precision=[1, 10],
)
def attention(
    t: Tracer,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    past_k: Tensor | None = None,
    past_v: Tensor | None = None,
    lengths: Tensor | None = None,
    *,
    scale: float | None = None,
    softcap: float = 0,
    is_causal: int = 0,
    q_num_heads: int = 0,
    kv_num_heads: int = 0,
    **_: int,
) -> list[Tensor]:
    is_flat = len(q.shape) == 3
    if lengths is not None or len(t.node.outputs) > 3 or v.dtype != q.dtype:
        raise Declined("scores as an output, padded keys, or values of another type")
    if is_flat:
        counts = zip((q, k, v), (q_num_heads, kv_num_heads, kv_num_heads), strict=True)
        q, k, v = (moved(x.reshape(*x.shape[:2], n, x.shape[2] // n), 2, 1) for x, n in counts)
    if past_k is not None and past_v is not None:
        k, v = concat(t, [past_k, k], 2), concat(t, [past_v, v], 2)
    if mask is not None and (mask.shape[-1] != k.shape[2] or mask.dtype not in ("bool", q.dtype)):
        raise Declined("a mask that is short, or of another type")
    y = attend(
        t,
        q,
        k,
        v,
        mask,
        scale=q.shape[3] ** -0.5 if scale is None else scale,
        softCap=max(0, softcap),
        causal=bool(is_causal),
        offset=0 if past_k is None else past_k.shape[2],
    )
    return [
        t.reshape(moved(y, 1, 2), [len(y), y.shape[2], y.shape[1] * y.shape[3]]) if is_flat else y,
        k,
        v,
    ]
