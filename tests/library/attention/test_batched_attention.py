"""batched_attention against ONNX's node cases, and the kernels that its calls get."""

from dataclasses import replace

import numpy as np
import pytest
from onnx import helper

from shadergen.pack.arguments import dense_layouts
from shadergen.pack.selection import select
from support.library_tasks import CHROME
from support.onnx_oracle import node_cases


def by_head(x, heads):
    """[batch, heads, tokens, size] from either of ONNX's layouts."""
    return x if x.ndim == 4 else x.reshape(*x.shape[:2], heads, -1).swapaxes(1, 2)


def mask_for(tokens, keys, past, arguments):
    """The node's mask, with its windows and lengths folded in. None if `causal` says it all."""
    mask, lengths = arguments.get("attn_mask"), arguments.get("nonpad_kv_seqlen")
    if mask is not None:
        padding = [(0, 0)] * (mask.ndim - 1) + [(0, keys - mask.shape[-1])]
        mask = np.pad(mask, padding, constant_values=False if mask.dtype == bool else -np.inf)
    left, right = (arguments.get(f"{side}_window_size", -1) for side in ("left", "right"))
    if lengths is None and left < 0 and right < 0:
        return mask
    ends = past + tokens if lengths is None else lengths[:, None, None, None]
    ahead = np.arange(keys) - (np.arange(tokens)[:, None] + ends - tokens)
    seen = ((left < 0) | (-ahead <= left)) & ((right < 0) | (ahead <= right))
    if lengths is not None:
        seen &= (np.arange(keys) < ends) & ((ahead <= 0) | (not arguments.get("is_causal")))
    if mask is None or mask.dtype == bool:
        return seen if mask is None else seen & mask
    return np.where(seen, mask, mask.dtype.type(-np.inf))


def onnx_attention(gpu, Q, K, V, **rest):
    q = by_head(Q, rest.get("q_num_heads"))
    k, v = (by_head(x, rest.get("kv_num_heads")) for x in (K, V))
    past = rest["past_key"].shape[2] if "past_key" in rest else 0
    if past:
        k, v = np.concatenate([rest["past_key"], k], 2), np.concatenate([rest["past_value"], v], 2)

    def view(x):
        padded = np.pad(x, [(0, 0)] * 3 + [(0, -x.shape[-1] % 8)])
        return gpu.upload(padded).transpose(0, 2, 1, 3)

    mask = mask_for(q.shape[2], k.shape[2], past, rest)
    y = gpu.run(
        "batched_attention",
        q=view(q),
        k=view(k),
        v=view(v),
        mask=None if mask is None else gpu.upload(mask).broadcast_to((*q.shape[:3], k.shape[2])),
        scale=rest.get("scale", q.shape[-1] ** -0.5),
        softCap=rest.get("softcap", 0.0),
        causal=bool(rest.get("is_causal")) and "nonpad_kv_seqlen" not in rest,
        offset=past,
    )["y"].read()[..., : v.shape[-1]]
    return y.swapaxes(1, 2) if Q.ndim == 4 else y.reshape(*y.shape[:2], -1)


def test_every_node_case_in_f32_or_f16_passes(gpu):
    passed = 0
    for case in node_cases("Attention"):
        node = case.model.graph.node[0]
        ((inputs, outputs),) = case.data_sets
        if inputs[0].dtype.name == "bfloat16":
            continue
        arguments = dict(zip(filter(None, node.input), inputs, strict=True))
        arguments |= {each.name: helper.get_attribute_value(each) for each in node.attribute}
        got = onnx_attention(gpu, **arguments)
        np.testing.assert_allclose(
            got, outputs[0], case.rtol, case.atol, err_msg=case.name, strict=True
        )
        passed += 1
    assert passed == 88


@pytest.mark.parametrize(
    ("call", "kernel", "tunables"),
    [
        ({"T": 1500, "S": 1500}, "tiled", {"headSize": 64, "depth": 2}),
        ({"T": 197, "S": 197}, "tiled", {"headSize": 64, "depth": 1}),
        ({"T": 1, "S": 300}, "direct", {"headSize": 64}),
        ({"T": 1, "S": 1500}, "split", {"headSize": 64}),
        ({"T": 1, "S": 1500, "B": 256}, "split", {"headSize": 64}),
        ({"T": 1500, "S": 1500, "Dv": 512}, "tiled", {"headSize": 512}),
    ],
)
def test_chromes_default_device_gets_the_kernel_for_the_work(library, call, kernel, tunables):
    op = library.op("batched_attention")
    usual = {"B": 1, "heads": 12, "kvHeads": 12, "D": 64, "Dv": 64, "scale": 0.125, "softCap": 0.0}
    usual |= {"causal": False, "offset": 0, "halfPrecision": False} | dense_layouts("qkvy")
    device = replace(CHROME, maker="nvidia", binding_bytes=1 << 31)
    variant = select(op, {"dtype": "f32", "maskType": "none"}, usual | call, device).plan.variant
    assert variant.kernel == kernel
    assert tunables.items() <= variant.tunables.items()
