"""attention, kv_append, top_k, binary and convert, against ONNX's node cases and onnxruntime."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import yaml
from onnx import TensorProto, helper

from support.onnx_oracle import contrib, evaluate, node_cases

LEFT_OUT = yaml.safe_load(Path(__file__).with_name("onnx_left_out.yaml").read_text("utf-8"))


class NotCovered(Exception):
    """A case lies outside the op's contract, for this reason."""


def by_token(x, heads):
    """[batch, tokens, heads, size] from either of ONNX's layouts."""
    return x.swapaxes(1, 2) if x.ndim == 4 else x.reshape(*x.shape[:2], heads, -1)


def onnx_attention(gpu, Q, K, V, scale=None, is_causal=0, left_window_size=-1, **rest):
    """Y of ONNX's Attention. Heads are padded with zeros, and a batch runs one item at a time."""
    if "attn_mask" in rest:
        raise NotCovered("a mask tensor")
    if "softcap" in rest:
        raise NotCovered("a soft cap")
    if rest.get("right_window_size", -1) >= 0:
        raise NotCovered("a window to the right")
    if Q.dtype.name == "bfloat16":
        raise NotCovered("bfloat16")
    q = by_token(Q, rest.get("q_num_heads"))
    k, v = (by_token(x, rest.get("kv_num_heads")) for x in (K, V))
    tokens, starts = q.shape[1], np.zeros(len(q), int)
    if "past_key" in rest:
        starts += rest["past_key"].shape[2]
        k = np.concatenate([by_token(rest["past_key"], None), k], axis=1)
        v = np.concatenate([by_token(rest["past_value"], None), v], axis=1)
    if "nonpad_kv_seqlen" in rest or not is_causal:
        starts[:] = rest.get("nonpad_kv_seqlen", k.shape[1]) - tokens
    if starts.min() < 0 or starts.max() + tokens > k.shape[1]:
        raise NotCovered("queries that have no key of their own")
    size = -(-max(q.shape[-1], v.shape[-1]) // 8) * 8

    def padded(x):
        return np.pad(x, [(0, 0), (0, 0), (0, size - x.shape[-1])])

    items = [
        gpu.run(
            "attention",
            q=padded(q[item].astype("f4")),
            k_cache=padded(k[item].astype("f2")),
            v_cache=padded(v[item].astype("f2")),
            start=np.array([start], "i4"),
            scale=scale or q.shape[-1] ** -0.5,
            window=left_window_size + 1,
            causal=bool(is_causal),
        )["y"]
        for item, start in enumerate(starts)
    ]
    y = np.stack(items)[..., : v.shape[-1]].astype(Q.dtype)
    return [y.swapaxes(1, 2) if Q.ndim == 4 else y.reshape(*y.shape[:2], -1)]


def onnx_top_k(gpu, x, k, axis=-1, largest=1, **_):
    """ONNX's TopK. Its integer cases hold small values, which f32 carries exactly."""
    sign = 1 if largest else -1
    moved = np.moveaxis(x, axis, -1)
    found = gpu.run("top_k", x=sign * moved.reshape(-1, x.shape[axis]).astype("f4"), k=int(k[0]))
    results = (sign * found["values"]).astype(x.dtype), found["indices"].astype("i8")
    return [np.moveaxis(each.reshape(*moved.shape[:-1], -1), -1, axis) for each in results]


@pytest.mark.parametrize(
    ("kind", "mapping", "covered"), [("Attention", onnx_attention, 30), ("TopK", onnx_top_k, 7)]
)
def test_every_node_case_passes_or_is_named_as_left_out(gpu, kind, mapping, covered):
    passed, left_out = 0, defaultdict(list)
    for case in node_cases(kind):
        node = case.model.graph.node[0]
        ((inputs, outputs),) = case.data_sets
        arguments = dict(zip(filter(None, node.input), inputs, strict=True))
        arguments |= {each.name: helper.get_attribute_value(each) for each in node.attribute}
        try:
            results = mapping(gpu, **arguments)
        except NotCovered as reason:
            left_out[str(reason)].append(case.name.removeprefix("test_attention_"))
            continue
        # Attention's further outputs, its caches and its scores, are not the op's.
        for got, want in zip(results, outputs, strict=False):
            np.testing.assert_allclose(
                got, want, case.rtol, case.atol, err_msg=case.name, strict=True
            )
        passed += 1
    assert {reason: sorted(names) for reason, names in left_out.items()} == LEFT_OUT[kind]
    assert passed == covered


def attend_in_chunks(gpu, q, k, v, cos_sin, chunks, window=0, interleaved=False):
    """Append each chunk of tokens to caches that start as NaN, and attend from it."""
    stale = np.full((len(cos_sin), *k.shape[1:]), np.nan, "f2")
    caches, outputs = {"k_cache": stale, "v_cache": stale}, []
    for tokens in np.split(np.arange(len(q)), np.cumsum(chunks)[:-1]):
        start = tokens[:1].astype("i4")
        new = {"q": q[tokens], "k": k[tokens], "v": v[tokens], "cos_sin": cos_sin}
        caches = gpu.run("kv_append", **new, **caches, start=start, interleaved=interleaved)
        rotated, scale = caches.pop("y"), q.shape[-1] ** -0.5
        found = gpu.run("attention", q=rotated, **caches, start=start, scale=scale, window=window)
        outputs.append(found["y"])
    return caches | {"y": np.concatenate(outputs)}


def layer_inputs(random, tokens, heads, capacity):
    q, k, v = (random.uniform(-1, 1, (tokens, n, 32)).astype("f4") for n in (heads, 2, 2))
    angles = np.outer(np.arange(capacity), 1e4 ** -np.linspace(0, 1, 16, endpoint=False))
    return q, k, v, np.hstack([np.cos(angles), np.sin(angles)], dtype="f4")


@pytest.mark.parametrize(("window", "interleaved"), [(0, False), (9, True)])
def test_a_prompt_and_two_steps_match_group_query_attention(gpu, random, window, interleaved):
    q, k, v, cos_sin = layer_inputs(random, 23, 6, 23)
    got = attend_in_chunks(gpu, q, k, v, cos_sin, [21, 1, 1], window, interleaved)
    tensors = {name: x.reshape(1, 23, -1) for name, x in zip("qkv", (q, k, v), strict=True)}
    tensors |= {"last": np.array([22], "i4"), "total": np.array(23, "i4")}
    tensors |= {"cos": cos_sin[:, :16].copy(), "sin": cos_sin[:, 16:].copy()}
    want = contrib(
        "GroupQueryAttention",
        "q k v past_k past_v last total cos sin",
        tensors,
        ["y", "k_cache", "v_cache"],
        num_heads=6,
        kv_num_heads=2,
        do_rotary=1,
        rotary_interleaved=int(interleaved),
        local_window_size=window or -1,
    )
    # onnxruntime's caches are f32, and one step of f16 is up to 2^-10 here.
    np.testing.assert_allclose(got["y"], want["y"].reshape(q.shape), 0, 1e-3)
    for name in ("k_cache", "v_cache"):
        np.testing.assert_allclose(got[name], want[name][0].swapaxes(0, 1), 0, 1e-3)


def test_chunks_give_what_one_call_gives(gpu, random):
    # With so many heads and so large a cache, the 37 are tiled and the chunks are split.
    inputs = layer_inputs(random, 37, 64, 1100)
    whole, chunked = (attend_in_chunks(gpu, *inputs, chunks) for chunks in ([37], [20, 16, 1]))
    assert np.isfinite(whole["y"]).all()
    np.testing.assert_allclose(chunked["y"], whole["y"], 0, 3e-6)
    for name in ("k_cache", "v_cache"):
        assert chunked[name].tobytes() == whole[name].tobytes()


@pytest.mark.parametrize("k", [1, 40])
def test_top_k_matches_onnxruntime_on_a_vocabulary_with_ties(gpu, random, k):
    x = random.standard_normal((2, 49152), np.float32).round(1)
    node = helper.make_node("TopK", ["x", "k"], ["values", "indices"])
    want = evaluate([node], {"x": x, "k": np.array([k])}, ["values", "indices"])
    for name, got in gpu.run("top_k", x=x, k=k).items():
        np.testing.assert_array_equal(got, want[name])


@pytest.mark.parametrize("op", ["add", "sub", "mul", "div"])
def test_binary_matches_onnxruntime_with_one_row_for_all(gpu, random, op):
    tensors = {"a": random.standard_normal((5, 12), "f4"), "b": random.random((1, 12), "f4") + 1}
    want = evaluate([helper.make_node(op.title(), ["a", "b"], ["y"])], tensors, ["y"])["y"]
    np.testing.assert_allclose(gpu.run("binary", **tensors, op=op)["y"], want, 3e-7, strict=True)


def test_convert_matches_onnxruntime_to_one_step_and_widens_exactly(gpu, random):
    x = random.standard_normal((5, 12), "f4")
    node = helper.make_node("Cast", ["x"], ["y"], to=TensorProto.FLOAT16)
    want = evaluate([node], {"x": x}, ["y"])["y"]
    np.testing.assert_array_max_ulp(gpu.run("convert", x=x, to="f16")["y"], want, 1)
    widened = gpu.run("convert", x=want, to="f32")["y"]
    np.testing.assert_array_equal(widened, want.astype("f4"), strict=True)
