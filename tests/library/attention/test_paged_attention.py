"""paged_kv_append and paged_attention together, against onnxruntime and across batches."""

from dataclasses import replace

import numpy as np
import pytest
from onnx import helper

from shadergen.languages import Language
from shadergen.pack.arguments import dense_layouts
from shadergen.pack.manifest import Limits
from shadergen.pack.plan import Target
from shadergen.pack.selection import select
from support.library_tasks import CHROME
from support.onnx_oracle import contrib, evaluate

HEADS, KV_HEADS, SIZE, PAGE_SIZE, TABLE_PAGES = 4, 2, 32, 4, 10


def rotations(rotated, magnitude=1.0):
    rates = 1e4 ** -np.linspace(0, 1, rotated // 2, endpoint=False)
    angles = np.outer(np.arange(TABLE_PAGES * PAGE_SIZE), rates)
    return magnitude * np.hstack([np.cos(angles), np.sin(angles)], dtype="f4")


def random_sequence(random, tokens):
    """Each token's heads of q, then of k, then of v."""
    return random.uniform(-1, 1, (tokens, HEADS + 2 * KV_HEADS, SIZE)).astype("f4")


def serve(gpu, random, sequences, steps, cos_sin, append=None, attend=None):
    """Each sequence's y, from one recorded program. A step lists each one's new tokens."""
    count, width = len(sequences), max(map(sum, steps))
    table = random.permutation(count * TABLE_PAGES).reshape(count, -1).astype("i4")
    stale = np.full((table.size, PAGE_SIZE, KV_HEADS, SIZE), np.nan, "f2")
    caches = {"k_cache": gpu.upload(stale), "v_cache": gpu.upload(stale)}
    qkv, places = gpu.empty((width, *sequences[0].shape[1:])), gpu.empty((width, 2), "i32")
    sizes = {"token_ends": gpu.empty(count, "i32"), "lengths": gpu.empty(count, "i32")}
    new = {"q": qkv[:, :HEADS], "k": qkv[:, HEADS:-KV_HEADS], "v": qkv[:, -KV_HEADS:]}
    new |= {"cos_sin": cos_sin, "places": places}
    program = gpu.program()
    q = program.add("paged_kv_append", **new, **caches, **append or {})["y"]
    seen = caches | sizes | {"page_table": table, "scale": SIZE**-0.5}
    y = program.add("paged_attention", q=q, **seen, **attend or {})["y"]

    results, lengths = [np.full_like(x[:, :HEADS], np.nan) for x in sequences], [0] * count
    for step in steps:
        tokens = [(s, lengths[s] + i) for s, n in enumerate(step) for i in range(n)]
        padding, lengths = width - len(tokens), np.add(lengths, step, dtype="i4")
        qkv.write(np.stack([sequences[s][p] for s, p in tokens + tokens[:1] * padding]))
        where = [(p, table[s, p // PAGE_SIZE]) for s, p in tokens] + [(0, -1)] * padding
        places.write(np.array(where, "i4"))
        sizes["token_ends"].write(np.cumsum(step, dtype="i4"))
        sizes["lengths"].write(lengths)
        program.run()
        rows = y.read()
        assert not rows[len(tokens) :].any()
        for (s, p), row in zip(tokens, rows, strict=False):
            results[s][p] = row
    return results


def group_query_attention(x, cos_sin, sinks=None, **attributes):
    parts = np.split(x, [HEADS, HEADS + KV_HEADS], axis=1)
    tensors = {name: each.reshape(1, len(x), -1) for name, each in zip("qkv", parts, strict=True)}
    tensors |= {"last": np.array([len(x) - 1], "i4"), "total": np.array(len(x), "i4")}
    tensors["cos"], tensors["sin"] = (each.copy() for each in np.hsplit(cos_sin, 2))
    names = "q k v past_k past_v last total cos sin"
    if sinks is not None:
        tensors["sinks"], names = sinks, names + " positions bias sinks"
    attributes |= {"num_heads": HEADS, "kv_num_heads": KV_HEADS, "do_rotary": 1}
    outputs = ["y", "k_cache", "v_cache"]
    y = contrib("GroupQueryAttention", names, tensors, outputs, **attributes)["y"]
    return y.reshape(len(x), HEADS, SIZE)


def rms_normalised(x, gamma):
    node = helper.make_node("SimplifiedLayerNormalization", ["x", "gamma"], ["y"], epsilon=1e-6)
    return evaluate([node], {"x": x, "gamma": gamma}, ["y"])["y"]


# Two prompts at once, a prompt beside a step, an idle sequence, and steps that need padding.
STEPS = [(13, 6, 0), (1, 9, 5), (1, 0, 1), (1, 1, 1)]


@pytest.mark.parametrize("form", ["interleaved", "sinks and a window", "a cap", "a norm"])
def test_mixed_steps_match_group_query_attention(gpu, random, form):
    sequences = [random_sequence(random, tokens) for tokens in np.sum(STEPS, axis=0)]
    sinks = random.uniform(-1, 3, HEADS).astype("f4")
    q_gamma, k_gamma = random.uniform(0.5, 1, (2, SIZE)).astype("f4")
    cos_sin, append, attend, theirs = {
        "interleaved": (rotations(SIZE), {"interleaved": True}, {}, {"rotary_interleaved": 1}),
        "sinks and a window": (
            rotations(SIZE, magnitude=1.35),
            {},
            {"sinks": sinks, "window": 6},
            {"sinks": sinks, "local_window_size": 6},
        ),
        "a cap": (rotations(SIZE), {}, {"softCap": 0.25}, {"softcap": 0.25}),
        "a norm": (rotations(SIZE // 2), {"q_gamma": q_gamma, "k_gamma": k_gamma}, {}, {}),
    }[form]
    results = serve(gpu, random, sequences, STEPS, cos_sin, append, attend)
    for x, got in zip(sequences, results, strict=True):
        if form == "a norm":
            x[:, :HEADS] = rms_normalised(x[:, :HEADS], q_gamma)
            x[:, HEADS:-KV_HEADS] = rms_normalised(x[:, HEADS:-KV_HEADS], k_gamma)
        # onnxruntime's caches are f32, and one step of f16 is up to 2^-10 here.
        np.testing.assert_allclose(got, group_query_attention(x, cos_sin, **theirs), 0, 1e-3)


def test_a_sequence_gives_the_same_alone_and_among_31_others(gpu, random):
    prompts = random.integers(1, 30, 32)
    sequences = [random_sequence(random, tokens + 2) for tokens in prompts]
    cos_sin = rotations(SIZE)
    among = serve(gpu, random, sequences, [prompts, [1] * 32, [1] * 32], cos_sin)[17]
    (alone,) = serve(gpu, random, sequences[17:18], [[1]] * len(among), cos_sin)
    assert np.isfinite(alone).all()
    np.testing.assert_allclose(among, alone, 0, 3e-6)


@pytest.mark.parametrize(
    ("call", "kernel"),
    [
        ({"T": 1, "sequences": 1, "tablePages": 32}, "direct"),
        ({"T": 1, "sequences": 1}, "split"),
        ({"T": 32, "sequences": 32}, "split"),
        ({"T": 128, "sequences": 128}, "split"),
        ({"T": 512, "sequences": 32}, "matrices"),
        ({"T": 512, "sequences": 32, "halfPrecision": False}, "tiled"),
    ],
)
def test_steps_are_walked_and_prompts_are_tiled(library, call, kernel):
    op = library.op("paged_attention")
    features = {name for each in op.variants for name in each.features_for(Language.SPIRV, None)}
    card = Target(Language.SPIRV, frozenset(features), Limits(1024, 48 << 10, 8, 128), 1 << 32)
    usual = {"heads": 32, "kvHeads": 8, "D": 128, "pages": 512, "pageSize": 16, "tablePages": 256}
    usual |= {"scale": 0.088, "softCap": 0.0, "window": 0, "halfPrecision": True}
    axes = {"dtype": "f32", "hasSinks": False}
    assert (
        select(op, axes, usual | call, replace(card, maker="nvidia")).plan.variant.kernel == kernel
    )


def test_a_norm_takes_two_passes_on_a_device_with_eight_buffers(library):
    axes = {"dtype": "f32", "interleaved": False, "hasNorm": True}
    call = {"T": 1, "heads": 4, "kvHeads": 2, "D": 64, "P": 8, "R": 64, "pages": 2, "pageSize": 4}
    call |= {"epsilon": 1e-6} | dense_layouts("q")
    assert len(select(library.op("paged_kv_append"), axes, call, CHROME).plan.launches) == 2
